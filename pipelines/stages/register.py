"""Register the model. It takes the alias `champion` only if it beats the holder on the same validation data."""

import hashlib
import tempfile
from typing import Any

import mlflow
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ioid import registry, samples, scenes, storage
from ioid.errors import InputError
from ioid.evaluation import metrics
from ioid.evaluation.matching import Segments, assign, overlaps
from ioid.evaluation.outcomes import Outcome
from ioid.saved import SavedModel
from pipelines import dataset, inference
from pipelines.stage import Stage

TRUTH_COLUMNS = ["source", "image_id", "segments"]


def run(stage: Stage) -> None:
    mlflow.set_tracking_uri(stage.run.uri)
    name, client = stage.params.registry.name, stage.run.client
    validation = dataset.read_examples().filter((pc.field("split") == "validation") & pc.field("labelled"))
    truth = orjson.dumps([validation.select(TRUTH_COLUMNS).to_pydict(), sorted(stage.params.selection.seen_sources)])
    data = hashlib.sha256(truth).hexdigest()
    f = storage.read_json("outputs/evaluate/metrics.json")["validation"]["f"]
    model = SavedModel.read("outputs/train_selection/model")

    # The holder is scored first, so that a failure here leaves no version behind.
    to_beat = None
    if holder := registry.champion(name):
        known = holder.tags.get("validation_data") == data
        to_beat = float(holder.tags["validation_f"]) if known else _rescore(stage, holder, validation, model)
    version = registry.publish(model, name, stage.run.id, {"validation_f": repr(f), "validation_data": data})
    if promoted := to_beat is None or f > to_beat:
        client.set_registered_model_alias(name, registry.CHAMPION, version)
    result = {"name": name, "version": version, "champion": promoted, "validation_f": f, "holder_f": to_beat}
    storage.write_json(stage.out / "version.json", result, indent=True)
    stage.run.log_params({"registered": result})
    print(f"registered {name} version {version}; {'it is now' if promoted else 'it did not beat'} the champion")


def _rescore(stage: Stage, holder: Any, validation: pa.Table, model: SavedModel) -> float:
    """The F of an earlier version on today's validation data."""
    rival = inference.Model.pin(f"models:/{holder.name}/{holder.version}")
    with tempfile.TemporaryDirectory() as temporary:
        if not set(SavedModel.read(rival.download(temporary)).config.categories) <= set(model.config.categories):
            raise InputError(f"the champion of {holder.name} has other categories; give registry.name a new name")
    folder = inference.folder_for(stage.work, rival, validation)
    inference.predict_all(stage.params.ray, rival, validation, folder)
    stage.discard_work_on_success()
    counts = []
    for example, row in zip(validation.to_pylist(), inference.read_rows(folder), strict=True):
        known = {"source": example["source"], "has_stuff": samples.has_stuff(example)}
        scored = scenes.scored_categories(known, model.config.categories, stage.params.selection.seen_sources)
        found = Segments(*([instance[key] for instance in row["instances"]] for key in ("segmentation", "category_id")))
        wanted = scenes.true_segments(example).where(
            [s["is_ioi"] and s["category_id"] in scored for s in example["segments"]]
        )
        outcome = Outcome(np.isin(found.category_ids, list(scored)), assign(overlaps(found, wanted)))
        counts.append(outcome.count(np.array([instance["is_ioi"] for instance in row["instances"]], bool)))
    return metrics.scores(counts)["f"]
