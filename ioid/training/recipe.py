"""How a stage trains, and the order in which it meets its data. Neither needs torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, islice
from typing import Literal, NamedTuple

import numpy as np

from ioid.errors import InputError


@dataclass(frozen=True)
class Phase:
    parts: list[str]
    steps: int
    batch: int
    micro_batch: int
    """A batch is cut into pieces of this size, which are dealt to the workers. Their number changes no update."""
    optimiser: Literal["sgd", "adamw", "muon"]
    lr: float
    weight_decay: float
    checkpoint_every: int

    def __post_init__(self) -> None:
        if min(self.steps, self.batch, self.micro_batch, self.checkpoint_every) < 1 or self.lr <= 0:
            raise InputError("steps, batch, micro_batch, checkpoint_every and lr must be positive")
        if self.batch % self.micro_batch or self.weight_decay < 0:
            raise InputError("batch must be a multiple of micro_batch, and weight_decay cannot be negative")


@dataclass(frozen=True)
class Recipe:
    seed: int
    views: int
    """Versions of each photo: itself, its mirror image, and from the third on, seeded crops."""
    validation_size: int
    phases: list[Phase]

    def __post_init__(self) -> None:
        if min(self.views, self.validation_size) < 1 or self.seed < 0:
            raise InputError("views and validation_size must be positive, and seed cannot be negative")

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)

    def check_workers(self, workers: int) -> None:
        for phase in self.phases:
            if phase.batch // phase.micro_batch % workers:
                raise InputError(
                    f"a batch of {phase.batch} in micro-batches of {phase.micro_batch} "
                    f"cannot be dealt evenly to ray.workers = {workers}"
                )


class Draw(NamedTuple):
    row: int
    view: int


class MicroBatch(NamedTuple):
    seed: int
    draws: list[Draw]


class Step(NamedTuple):
    number: int
    """From 1, through all the phases."""
    phase: Phase
    within: int
    """From 1, within the phase."""
    train: list[MicroBatch]
    validation: list[MicroBatch] | None
    """None unless the step ends with a checkpoint."""


@dataclass(frozen=True)
class Plan:
    """Every draw of a run, as a function of the seed alone: a resumed run, or one on more workers, sees the same."""

    recipe: Recipe
    train: Sequence[int]
    validation: Sequence[int]
    share: int = 0
    shares: int = 1

    def steps(self, done: int = 0) -> Iterator[Step]:
        number = position = 0
        for phase in self.recipe.phases:
            for within in range(1, phase.steps + 1):
                number, position = number + 1, position + phase.batch
                if number > done:
                    draws = [self._draw(place) for place in range(position - phase.batch, position)]
                    saves = within % phase.checkpoint_every == 0 or within == phase.steps
                    validation = self._deal(self.validation_draws(), phase, 0) if saves else None
                    yield Step(number, phase, within, self._deal(draws, phase, number), validation)

    def draws(self, done: int = 0) -> Iterator[Draw]:
        """What `steps` will ask for, in its order."""
        for step in self.steps(done):
            for micro_batch in [*step.train, *(step.validation or [])]:
                yield from micro_batch.draws

    def validation_draws(self) -> list[Draw]:
        order = _shuffled(len(self.validation), self.recipe.seed, 0)[: self.recipe.validation_size]
        return [Draw(self.validation[index], 0) for index in order]

    def _draw(self, position: int) -> Draw:
        epoch, place = divmod(position, len(self.train))
        index = int(_shuffled(len(self.train), self.recipe.seed, epoch)[place])
        return Draw(self.train[index], (epoch + index) % self.recipe.views)

    def _deal(self, draws: list[Draw], phase: Phase, number: int) -> list[MicroBatch]:
        pieces = zip(count(), range(0, len(draws), phase.micro_batch))
        return [
            MicroBatch(_seed(self.recipe.seed, number, piece), draws[start : start + phase.micro_batch])
            for piece, start in islice(pieces, self.share, None, self.shares)
        ]


def _seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@lru_cache(4)
def _shuffled(length: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(length)
