"""ioid's models in an MLflow registry, as pyfuncs that hold all their weights and code."""

import base64
import binascii
import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

# MLflow reads this when it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

import mlflow
import orjson
import pandas as pd
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.pyfunc.model import PythonModel
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType
from PIL import Image

from ioid.errors import InputError
from ioid.loading import load
from ioid.results import Failure
from ioid.saved import SavedModel

CHAMPION = "champion"
REQUIREMENTS = (
    "fsspec", "huggingface_hub", "mlflow", "numpy", "orjson", "pandas", "pillow", "pycocotools", "pydantic",
    "safetensors", "timm", "torch", "torchvision", "transformers",
)  # fmt: skip
SCRIPT = "import mlflow\n\nfrom ioid.registry import Pyfunc\n\nmlflow.models.set_model(Pyfunc())\n"
SIGNATURE = ModelSignature(
    # With "binary", MLflow's server would refuse a whole request for one null or one piece of broken base64.
    Schema([ColSpec(AnyType(), "image")]),
    Schema([ColSpec("string", "instances"), ColSpec("string", "error")]),
    ParamSchema([ParamSpec("all", "boolean", False)]),
)


class Pyfunc(PythonModel):
    """Column "image" in: encoded bytes. Out, row for row: "instances", a COCO results list as JSON, and "error"."""

    def load_context(self, context: Any) -> None:
        self.predictor = load(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        results = self.predictor.stream(map(_encoded, model_input["image"]), only_ioi=not (params or {}).get("all"))
        rows = [
            ("[]", result.error) if isinstance(result, Failure) else (orjson.dumps(result.to_coco()).decode(), None)
            for result in results
        ]
        return pd.DataFrame(rows, model_input.index, ["instances", "error"], dtype=object)


def publish(model: SavedModel, name: str, run_id: str, tags: dict[str, str]) -> str:
    """Register a new version of `name`, from the run `run_id`, and give its number."""
    with tempfile.TemporaryDirectory() as folder:
        model.write_whole(Path(folder, "model"))
        Path(folder, "ioid_model.py").write_text(SCRIPT)
        mlflow.pyfunc.save_model(
            Path(folder, "pyfunc"),
            python_model=str(Path(folder, "ioid_model.py")),
            artifacts={"model": str(Path(folder, "model"))},
            code_paths=[str(Path(__file__).parent)],
            pip_requirements=[f"{package}=={version(package).partition('+')[0]}" for package in REQUIREMENTS],
            signature=SIGNATURE,
            input_example=_example(),
        )
        mlflow.MlflowClient().log_artifacts(run_id, str(Path(folder, "pyfunc")), "model")
    source = f"{mlflow.get_run(run_id).info.artifact_uri}/model"
    client = mlflow.MlflowClient()
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    return str(client.create_model_version(name, source, run_id, tags).version)


def champion(name: str) -> ModelVersion | None:
    client = mlflow.MlflowClient()
    models = client.search_registered_models(f"name = '{name}'")
    number = client.get_registered_model(name).aliases.get(CHAMPION) if models else None
    return client.get_model_version(name, number) if number else None


def resolve(uri: str) -> ModelVersion:
    """The version that `uri` stands for now."""
    if not (match := re.fullmatch(r"models:/([^/@]+)(?:@([\w-]+)|/(\d+))", uri)):
        raise InputError(f"{uri}: give models:/NAME@ALIAS or models:/NAME/VERSION")
    name, alias, number = match.groups()
    with _asking(uri):
        client = mlflow.MlflowClient()
        return client.get_model_version_by_alias(name, alias) if alias else client.get_model_version(name, number)


def download(uri: str, folder: str) -> Path:
    """The model folder inside the registered model `uri`."""
    with _asking(uri):
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder), "artifacts/model")


@contextmanager
def _asking(uri: str) -> Iterator[None]:
    # Without this, MLflow would make an empty database here and report that it lacks the model.
    if not (mlflow.is_tracking_uri_set() or os.environ.get("MLFLOW_REGISTRY_URI") or Path("mlflow.db").is_file()):
        raise InputError(f"{uri}: set MLFLOW_TRACKING_URI to the registry that holds it")
    try:
        yield
    except MlflowException as error:
        raise InputError(f"{uri}: {error.message}") from None


def _example() -> pd.DataFrame:
    Image.new("RGB", (64, 48), "grey").save(file := io.BytesIO(), "PNG")
    return pd.DataFrame({"image": [file.getvalue()]})


def _encoded(value: Any) -> bytes:
    """Text is base64. It is never taken as a path: a request reads no files."""
    try:
        return base64.b64decode(value) if isinstance(value, str) else bytes(memoryview(value))
    except (binascii.Error, TypeError, ValueError):
        return b"not an image"
