"""The model folder: `model.json`, `model.safetensors`, and perhaps copies of the hub weights under `hub/`."""

import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import safetensors.torch
from torch import Tensor

from ioid import settings, storage
from ioid.errors import InputError
from ioid.models import hub
from ioid.models.cin import Cin, load_weights
from ioid.models.config import CinConfig, ExtractorConfig

FORMAT = 1
STARTER = Path(__file__).parent / "starter"


@dataclass(frozen=True)
class SavedModel:
    config: CinConfig
    weights: dict[str, Tensor]

    @classmethod
    def read(cls, folder: storage.Location) -> "SavedModel":
        description, tensors = storage.join(folder, "model.json"), storage.join(folder, "model.safetensors")
        values = storage.read_json(description)
        found = values.pop("format", None) if isinstance(values, dict) else None
        if found != FORMAT:
            raise InputError(f"{description}: its format is {found}, and this ioid reads format {FORMAT}")
        config = settings.parse(CinConfig, values, description)
        try:
            weights = safetensors.torch.load(storage.read_bytes(tensors))
        except safetensors.SafetensorError as error:
            raise InputError(f"{tensors}: not a safetensors file: {error}") from None

        def bundled(name: str) -> str:
            copy = Path(folder, "hub", _folder_name(name))
            return str(copy) if copy.is_dir() else name

        return cls(replace(config, extractor=map_hub_names(config.extractor, bundled)), weights)

    def write(self, folder: storage.Location) -> None:
        values = asdict(self.config) | {"categories": [category._asdict() for category in self.config.categories]}
        storage.write_bytes(storage.join(folder, "model.safetensors"), safetensors.torch.save(self.weights))
        storage.write_json(storage.join(folder, "model.json"), {"format": FORMAT, **values}, indent=True)

    def write_whole(self, folder: Path) -> None:
        """With the hub weights, so that the folder needs no network."""

        def copy(name: str) -> str:
            (target := folder / "hub" / _folder_name(name)).mkdir(parents=True, exist_ok=True)
            for file in hub.FILES:
                shutil.copyfile(hub.snapshot(name) / file, target / file)
            return name

        map_hub_names(self.config.extractor, copy)
        self.write(folder)

    def build(self) -> Cin:
        cin = Cin(self.config)
        load_weights(cin, self.weights)
        return cin.eval().requires_grad_(False)


def map_hub_names(config: ExtractorConfig, function: Callable[[str], str]) -> ExtractorConfig:
    """`config` with `function` applied to the name of each set of frozen weights."""
    if detr := config.detr:
        return replace(config, detr=replace(detr, detector=function(detr.detector), describer=function(detr.describer)))
    if panoptic := config.panoptic:
        return replace(config, panoptic=replace(panoptic, weights=function(panoptic.weights)))
    return config


def _folder_name(name: str) -> str:
    return name.strip("/").replace("/", "--")
