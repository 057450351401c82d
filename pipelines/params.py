"""`params.yaml`, parsed into typed objects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ioid import settings, storage
from ioid.errors import InputError
from pipelines.compute import RayParams

PARAMS_FILE = Path("params.yaml")


@dataclass(frozen=True)
class Params:
    profile: str
    ray: RayParams


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(storage.read_bytes(path))
    except YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None


def load_params(path: Path = PARAMS_FILE) -> Params:
    return settings.parse(Params, read_yaml(path), path)
