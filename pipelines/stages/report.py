"""Gather every method into the paper's tables and figures, as one HTML page."""

from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from ioid import storage, tuning
from ioid.evaluation import metrics
from ioid.experiments import baselines, comparisons
from ioid.experiments.report import render
from ioid.experiments.study import Study
from ioid.experiments.verdicts import Method
from ioid.saved import SavedModel
from pipelines import dataset
from pipelines.experiments.inputs import METHODS, kind_ids, labelled_rows, read_scenes
from pipelines.params import Params
from pipelines.stage import Stage

FEW_IMAGES = 300


def run(stage: Stage) -> None:
    study = _gather(stage.params)
    report = render(study, _cautions(stage.params, study))
    storage.write_bytes(stage.out / "report.html", report.html.encode())
    storage.write_bytes(stage.out / "tables.md", report.markdown.encode())
    histogram = [
        {"missed": missed, "images": images} for missed, images in enumerate(np.bincount(study.missed).tolist())
    ]
    storage.write_json(stage.out / "missed.json", histogram)
    ours, gaps = study.selectors["set"], {}
    for kind, rival in study.selectors.items():
        if rival is not ours and rival.verdicts and ours.verdicts:
            gaps[kind] = metrics.difference(ours.counts, rival.counts)._asdict()
    figures = {name: method.summary()["test"] for name, method in {"model": study.model, **study.baselines}.items()}
    stage.report(figures | {"missed_per_image": float(study.missed.mean()), "set_minus": gaps})
    stage.run.log_folder(stage.out)
    print(*comparisons.findings(study), f"The report is {stage.out / 'report.html'}", sep="\n")


def _gather(params: Params) -> Study:
    model, table, examples = SavedModel.read("outputs/train_selection/model"), read_scenes(), dataset.read_examples()
    validation, test, photos = (
        labelled_rows(table, "validation"),
        labelled_rows(table, "test"),
        labelled_rows(examples, "test"),
    )
    categories, seen = model.config.categories, tuning.assess(model, validation, params.selection.seen_sources)
    segments = pc.list_flatten(examples.filter(pc.field("split") == "train")["segments"])
    interesting = pc.struct_field(segments, "category_id").filter(pc.struct_field(segments, "is_ioi"))
    things, everything = kind_ids(categories, things=True), {category.id for category in categories}
    kept = {
        "things": (things, things),
        "everything": (everything, everything),
        "frequency": (things, baselines.frequent_things(interesting.to_pylist(), categories)),
    }
    experiments = params.experiments
    assert model.config.selector
    return Study(
        params.profile,
        model.config.selector.kind,
        photos,
        seen,
        Method.of(seen, tuning.assess(model, test), photos),
        {name: baselines.keep_categories(test, photos, categories, *ids) for name, ids in kept.items()},
        _read("ablations", sorted(folder.name for folder in (METHODS / "ablations").iterdir())),
        _read("selectors", comparisons.SELECTORS),
        _read("map_folders", experiments.map_folders),
        _read("results_files", experiments.results_files),
    )


def _read(group: str, names: Iterable[str]) -> dict[str, Method]:
    return {name: Method.read(METHODS / group / name) for name in names}


def _cautions(params: Params, study: Study) -> list[str]:
    sources = [params.data.sources[name] for name in {example["source"] for example in study.examples}]
    cautions = {
        "The scenes are drawn, so these figures show that the methods work, and say nothing about photos.": (
            params.fetch.dataset == "demo"
        ),
        "The test images are from COCO's train2017, as in the paper. Weights pretrained on COCO have seen them.": any(
            source.format == "authors" or "train2017" in f"{source.images} {source.where}" for source in sources
        ),
        f"With only {len(study.examples)} test images, a few points of F are within chance.": (
            len(study.examples) < FEW_IMAGES
        ),
    }
    return [sentence for sentence, applies in cautions.items() if applies]
