"""The labelled samples that the labeller is fitted on and scored against."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.photos import DATA
from ioid import arrays, storage
from ioid.coco.annotations import read_annotations
from ioid.labels.labeller import Labelling, label
from ioid.labels.resolve import FilterParams

KEEP_ALL = FilterParams(max_unmatched=1)
_FITTED_ON = {
    "coco-panoptic": ("annotations/panoptic_train2017.json", "annotations/captions_train2017.json"),
    "coco-things": ("instances.json", "captions.json"),
}


@dataclass(frozen=True)
class Choices:
    """Model-labelled segments. `truth` is 1, 0, or -1 in an image without labels."""

    name: str
    found: Labelling
    truth: np.ndarray


@dataclass(frozen=True)
class Counts:
    """People's labels: for each category in each image, how many instances they judged and how many they marked."""

    found: Labelling
    row: np.ndarray
    """Each segment's row in the other arrays, or -1."""
    interesting: np.ndarray
    complete: np.ndarray

    def tallies(self, is_ioi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`tally` by category, and by count."""
        ours = np.bincount(self.row[is_ioi & (self.row >= 0)], minlength=len(self.interesting))
        return tally(ours > 0, self.interesting > 0), tally(ours, self.interesting)[self.complete]


def image_ids(found: Labelling) -> np.ndarray:
    """Of each segment."""
    return arrays.to_numpy(found.corpus.images["image_id"].take(found.corpus.segments["image"]))


def read_choices(data: Path = DATA) -> list[Choices]:
    labelled = tomllib.loads(Path(__file__).with_name("label_choices.toml").read_text())
    samples = []
    for name, (annotations, captions) in _FITTED_ON.items():
        found, marked = (
            label(read_annotations(data / name / annotations), data / name / captions, KEEP_ALL),
            labelled[name],
        )
        segments = zip(map(str, image_ids(found)), found.corpus.segments["id"].to_pylist(), strict=True)
        truth = [id in marked[image] if image in marked else -1 for image, id in segments]
        samples.append(Choices(name, found, np.array(truth)))
    return samples


def read_counts(data: Path = DATA, params: FilterParams = KEEP_ALL) -> Counts:
    folder = data / "people-labels"
    found = label(read_annotations(folder / "instances.json"), folder / "captions.json", params)
    counts = storage.read_json(folder / "counts.json")
    rows = {(count["image_id"], count["category_id"]): row for row, count in enumerate(counts)}
    keys = zip(image_ids(found).tolist(), found.corpus.segments["category_id"].to_pylist(), strict=True)
    return Counts(
        found,
        np.array([rows.get(key, -1) for key in keys]),
        np.array([count["interesting"] for count in counts]),
        np.array([count["judged"] == count["present"] for count in counts]),
    )


def tally(ours: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(N, 3): hits, marked by the labeller, marked in truth."""
    return np.stack([np.minimum(ours, truth), ours, truth], 1).astype(int)


def cells(tallied: np.ndarray) -> str:
    """Precision, recall and F1, as cells of a table."""
    hits, ours, truth = tallied.sum(0)
    return f"{100 * hits / ours:.1f} | {100 * hits / truth:.1f} | {200 * hits / (ours + truth):.1f}"
