"""The `experiments` section of `params.yaml`."""

import re
from dataclasses import dataclass, replace

from ioid.errors import InputError
from ioid.training.recipe import Phase, Recipe

CHECKS = 10
"""How often a trial is scored on validation. It keeps the weights of the best check."""
WEIGHT_DECAY = 0.05


@dataclass(frozen=True)
class Search:
    """A selector is trained once at each of `rates`."""

    width: int
    steps: int
    batch: int
    rates: list[float]

    def __post_init__(self) -> None:
        if min(self.width, self.steps, self.batch) < 1 or min(self.rates, default=0) <= 0:
            raise InputError("width, steps and batch must be positive, and rates a list of positive numbers")

    def recipe(self, base: Recipe, rate: float) -> Recipe:
        """With the seed and the validation size of `base`."""
        every = -(-self.steps // CHECKS)
        phase = Phase(["selector"], self.steps, self.batch, self.batch, "adamw", rate, WEIGHT_DECAY, every)
        return replace(base, phases=[phase])


@dataclass(frozen=True)
class Searches:
    rnn: Search
    ciedn: Search
    logistic: Search
    set: Search


@dataclass(frozen=True)
class AttentionParams:
    weights: str
    long_side: int

    def __post_init__(self) -> None:
        if self.long_side < 1:
            raise InputError("long_side must be positive")


@dataclass(frozen=True)
class ExperimentsParams:
    selectors: Searches
    attention: AttentionParams | None
    """The ViT of table 3. Without one, that row is left out."""
    map_folders: dict[str, str]
    results_files: dict[str, str]
    """Other methods' interest maps for table 3, and their COCO results for table 5, by the name of the row."""

    def __post_init__(self) -> None:
        for name in (*self.map_folders, *self.results_files):
            if not re.fullmatch(r"\w[\w-]*", name):
                raise InputError(f"the name {name!r} may hold only letters, digits, - and _")
