"""Train the selector on predicted instances, then choose its calibration and threshold on validation."""

from dataclasses import replace
from functools import partial

import pyarrow.compute as pc

from ioid import tables, tuning
from ioid.errors import InputError
from ioid.saved import SavedModel
from ioid.scenes import SCENES, for_training
from ioid.training.tasks import selection_task
from pipelines import compute, feed, training
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    params, base = stage.params.selection, SavedModel.read("outputs/extract_instances/model")
    table = tables.read_table("outputs/extract_instances/scenes.parquet", SCENES)
    config = replace(base.config, selector=params.model)
    usable = for_training(table)
    if not len(usable):
        raise InputError("the extractor found no instance in any image; train it longer, or lower fusion.min_score")
    plan = training.make_plan(params.training, usable)
    make_task = partial(selection_task, config, tuning.descriptor_length(usable.slice(0, 1).to_pylist()[0]))
    with compute.connect(stage.params.ray):
        compute.require_shared({"ray.storage": stage.work})
        weights = training.train(stage, make_task, plan, usable, feed.load_scene)
    validation = table.filter((pc.field("split") == "validation") & pc.field("labelled")).to_pylist()
    model = SavedModel(config, base.weights | weights)
    model = tuning.tune(model, validation, calibrate=params.calibrate, stuff_only=params.seen_sources)
    model.write(stage.out / "model")
    stage.run.log_metrics({"threshold": model.config.threshold})
