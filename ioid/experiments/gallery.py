"""Test photos with what was selected in them: across methods (figure 5), and the model's best and worst."""

import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ioid import drawing, samples
from ioid.coco.masks import Rle
from ioid.evaluation import metrics
from ioid.evaluation.pictures import draw_truth
from ioid.experiments.comparisons import MODEL
from ioid.experiments.study import Study
from ioid.experiments.verdicts import Method

PHOTOS = 6
LONG_SIDE = 640


class Panel(NamedTuple):
    title: str
    jpeg: bytes
    lists: Mapping[str, str]
    """Names of instances, under "of interest", "right", "wrong" or "missed"."""


class Strip(NamedTuple):
    name: str
    captions: Sequence[str]
    panels: Sequence[Panel]


def across_methods(study: Study) -> list[Strip]:
    """The photos are spread evenly over the test set, whatever the results."""
    methods = {
        "Keep every thing": study.baselines["things"],
        "Frequency": study.baselines["frequency"],
        **study.results_files,
        "CIN": study.selectors["ciedn"],
        "Ours": study.selectors["set"],
    }
    indices = np.unique(np.linspace(0, len(study.examples) - 1, PHOTOS).round().astype(int))
    return [_strip(study, index, methods) for index in indices]


def best_and_worst(study: Study) -> tuple[list[Strip], list[Strip]]:
    """By each photo's own F, then by its number of hits or errors. A photo with neither has no F, and is left out."""
    ranked = sorted(
        (metrics.scores([c])["f"], c.correct or -(c.selected + c.wanted), index)
        for index, c in enumerate(study.model.counts)
        if c.selected or c.wanted
    )
    order, half = [index for *_, index in ranked], len(ranked) // 2
    best, worst = order[half:][::-1][:PHOTOS], order[:half][:PHOTOS]
    return [_strip(study, i, {MODEL: study.model}) for i in best], [
        _strip(study, i, {MODEL: study.model}) for i in worst
    ]


def _strip(study: Study, index: int, methods: Mapping[str, Method]) -> Strip:
    example = study.examples[index]
    photo, wanted = samples.read_photo(example), study.model.verdicts[index]["wanted"]
    panels = [Panel("Truth", _jpeg(draw_truth(example, study.categories)), {"of interest": _listed(study, wanted)})]
    for title, method in methods.items():
        if not method.verdicts:
            continue
        # Largest first, as the truth is drawn, so that an instance tends to keep its colour.
        selected = sorted(method.verdicts[index]["selected"], key=lambda item: -item["share"])
        wanted = method.verdicts[index]["wanted"]
        rles = [Rle(size=[example["height"], example["width"]], counts=item["counts"]) for item in selected]
        picture = drawing.draw(photo, rles, [study.names[item["category_id"]] for item in selected], [True] * len(rles))
        lists = {
            "right": _listed(study, (item for item in selected if item["correct"])),
            "wrong": _listed(study, (item for item in selected if not item["correct"])),
            "missed": _listed(study, (item for item in wanted if not item["found"])),
        }
        panels.append(Panel(f"{title}: F {metrics.scores([method.counts[index]])['f']:.0f}", _jpeg(picture), lists))
    return Strip(example["file_name"], example["captions"], panels)


def _listed(study: Study, items: Iterable[samples.Row]) -> str:
    uses = Counter(study.names[item["category_id"]] for item in items)
    return ", ".join(name + f" \N{MULTIPLICATION SIGN}{count}" * (count > 1) for name, count in uses.most_common())


def _jpeg(picture: Image.Image) -> bytes:
    picture.thumbnail((LONG_SIDE, LONG_SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=75)
    return buffer.getvalue()
