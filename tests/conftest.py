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
