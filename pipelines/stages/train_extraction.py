"""Train the instance extractor."""

from functools import partial

from ioid.models import hub
from ioid.models.cin import Cin, own_weights
from ioid.models.config import CinConfig
from ioid.saved import SavedModel, map_hub_names
from ioid.training.tasks import extraction_task
from pipelines import dataset
from pipelines.pixel_training import train_on_photos
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    params = stage.params.extraction
    config = CinConfig(dataset.read_categories(), map_hub_names(params.model, hub.pin))
    if params.model.panoptic:
        model = SavedModel(config, own_weights(Cin(config)))
        stage.report({"step": 0})
    else:
        model = train_on_photos(
            stage, config, partial(extraction_task, config), params.training, dataset.read_examples()
        )
    model.write(stage.out / "model")
