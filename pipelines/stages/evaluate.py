"""Score the model on validation and on test, and draw some test photos: the truth left, the model right."""

import pyarrow.compute as pc

from ioid import outputs, scenes, storage, tables, tuning
from ioid.errors import InputError
from ioid.evaluation import outcomes, pictures
from ioid.evaluation.assessment import Assessment
from ioid.saved import SavedModel
from pipelines import dataset
from pipelines.stage import Stage

PICTURES = 12


def run(stage: Stage) -> None:
    model = SavedModel.read("outputs/train_selection/model")
    validation, test = _assess(model, "validation", stage.params.selection.seen_sources), _assess(model, "test", [])
    splits = {"validation": validation, "test": test}
    stage.report(
        {"threshold": test.threshold} | {name: a.summary() | {"errors": a.errors()} for name, a in splits.items()}
    )
    storage.write_json(stage.out / "thresholds.json", outcomes.sweep(validation.outcomes, validation.interest))
    storage.write_json(stage.out / "reliability.json", test.reliability())
    storage.write_json(stage.out / "errors.json", [{"fate": k, "instances": n} for k, n in test.errors().items()])

    rows = dataset.read_examples().filter(pc.field("split") == "test").to_pylist()
    by_key = {(row["source"], row["image_id"]): row for row in rows}
    examples = [by_key[row["source"], row["image_id"]] for row in test.rows]
    found = [test.instances(index, example) for index, example in enumerate(examples)]
    storage.write_json(stage.out / "predictions.json", [entry for instances in found for entry in instances.to_coco()])
    for example, instances in zip(examples[:PICTURES], found, strict=False):
        pair = [pictures.draw_truth(example, test.categories), instances[instances.is_ioi].plot()]
        with storage.writing(stage.out / outputs.PICTURES / f"{example['source']}-{example['image_id']}.jpg") as file:
            pictures.side_by_side(pair).save(file, "JPEG", quality=90)
    stage.run.log_folder(stage.out / outputs.PICTURES)
    figures = test.summary()
    print("test: " + ", ".join(f"{name} {figures[name]:.1f}" for name in ("precision", "recall", "f", "f_keeping_all")))


def _assess(model: SavedModel, split: str, stuff_only: list[str]) -> Assessment:
    table = tables.read_table("outputs/extract_instances/scenes.parquet", scenes.SCENES)
    rows = table.filter((pc.field("split") == split) & pc.field("labelled")).to_pylist()
    if not rows:
        raise InputError(f"the {split} split has no labelled image")
    return tuning.assess(model, rows, stuff_only)
