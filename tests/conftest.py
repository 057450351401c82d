import os
from pathlib import Path

import pytest
from hypothesis import settings

from pipelines import environment

os.environ.pop("RAY_ADDRESS", None)
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
environment.prepare()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real COCO photos, which is not part of the repository."""
    folder = Path(os.environ.get("IOID_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("set IOID_DATA to the folder of real COCO samples")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a small model with random weights, which finds a few instances in any photo."""
    from ioid.models.cin import own_weights
    from ioid.saved import SavedModel
    from tests import tiny_models

    folder, cin = tmp_path_factory.mktemp("model"), tiny_models.whole(tiny_models.rcnn())
    SavedModel(cin.config, own_weights(cin)).write(folder)
    return folder
