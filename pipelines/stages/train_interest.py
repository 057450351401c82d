"""Train the interest network on the extractor's backbone, which stays as it is."""

from dataclasses import replace
from functools import partial

import pyarrow.compute as pc

from ioid.saved import SavedModel
from ioid.training.tasks import interest_task
from pipelines import dataset
from pipelines.pixel_training import train_on_photos
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    params, base = stage.params.interest, SavedModel.read("outputs/train_extraction/model")
    config = replace(base.config, interest=params.model)
    examples = dataset.read_examples().filter(pc.field("labelled"))
    model = train_on_photos(stage, config, partial(interest_task, config, base.weights), params.training, examples)
    model.write(stage.out / "model")
