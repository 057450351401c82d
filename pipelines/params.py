"""`params.yaml`, parsed into typed objects."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ioid import settings, storage
from ioid.coco.sources import DataParams
from ioid.errors import InputError
from ioid.labels.resolve import FilterParams
from ioid.models.config import ExtractorConfig, FusionConfig, InterestConfig, SelectorConfig
from ioid.training.recipe import Recipe
from pipelines.compute import RayParams
from pipelines.data import FetchParams
from pipelines.experiments.params import ExperimentsParams
from pipelines.stages.coseg_params import CosegParams

PARAMS_FILE = Path("params.yaml")


@dataclass(frozen=True)
class ExtractionParams:
    model: ExtractorConfig
    training: Recipe

    def __post_init__(self) -> None:
        if bool(self.model.panoptic) == bool(self.training.phases):
            raise InputError("training.phases must be empty for the frozen `panoptic` extractor, and only for it")


@dataclass(frozen=True)
class InterestParams:
    model: InterestConfig
    training: Recipe


@dataclass(frozen=True)
class SelectionParams:
    model: SelectorConfig
    training: Recipe
    calibrate: bool
    seen_sources: list[str]
    """Sources that a pretrained detector was trained on. Their things would flatter it, so only their stuff counts."""


@dataclass(frozen=True)
class RegistryParams:
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+", self.name):
            raise InputError("name may hold only letters, digits, '.', '_' and '-'")


@dataclass(frozen=True)
class Params:
    profile: str
    fetch: FetchParams
    data: DataParams
    filter: FilterParams
    extraction: ExtractionParams
    interest: InterestParams
    fusion: FusionConfig
    selection: SelectionParams
    experiments: ExperimentsParams
    coseg: CosegParams
    registry: RegistryParams
    ray: RayParams

    def __post_init__(self) -> None:
        if unknown := set(self.selection.seen_sources) - set(self.data.sources):
            raise InputError(f"selection.seen_sources names {min(unknown)!r}, which is not in data.sources")
        for name in ("interest", "selection"):
            if not getattr(self, name).training.phases:
                raise InputError(f"{name}.training.phases is empty")
        for section in (self.extraction, self.interest, self.selection):
            section.training.check_workers(self.ray.workers)


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(storage.read_bytes(path))
    except YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None


def load_params(path: Path = PARAMS_FILE) -> Params:
    return settings.parse(Params, read_yaml(path), path)
