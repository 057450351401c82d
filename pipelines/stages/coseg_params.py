"""The `coseg` section of `params.yaml`."""

import re
from dataclasses import dataclass
from typing import Literal

from ioid.coseg.settings import METHODS, Dataset, MethodName, Training, Weights
from ioid.errors import InputError


@dataclass(frozen=True)
class GroupParams:
    dataset: Literal["demo"] | Dataset
    root: str
    min_photos: int

    def __post_init__(self) -> None:
        if self.min_photos < 2:
            raise InputError("min_photos must be at least 2")


@dataclass(frozen=True)
class CosegParams:
    groups: GroupParams
    methods: list[MethodName]
    training: Training
    proposals: str | None
    results_files: dict[str, str]
    """Other methods by name, each a COCO results file for all the groups."""
    weights: Weights

    def __post_init__(self) -> None:
        if not self.methods:
            raise InputError("methods is empty")
        for name in self.results_files:
            if name in METHODS or not re.fullmatch(r"[\w-]+", name):
                raise InputError(f"results_files: {name!r} must be a new name of letters, digits, - and _")
