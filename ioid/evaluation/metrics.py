"""Precision, recall and F (equation 6), and the starred figures that leave out what extraction missed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BETA_SQUARED = 0.3
RESAMPLES = 2000
TITLES = {"precision": "precision", "recall": "recall", "f": "F", "recall_star": "recall*", "f_star": "F*"}


class Counts(NamedTuple):
    """The instances of one image."""

    selected: int
    correct: int
    wanted: int
    extracted: int
    """The wanted instances that some extracted instance matches, selected or not."""


class Difference(NamedTuple):
    f: float
    low: float
    high: float


def f_score(precision: ArrayLike, recall: ArrayLike) -> np.ndarray:
    precision, recall = np.asarray(precision), np.asarray(recall)
    return _ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


def scores(counts: Sequence[Counts]) -> dict[str, float]:
    """In percent, pooled over the images."""
    return {name: float(value) for name, value in _scores(np.reshape(counts, (-1, 4)).sum(0)).items()}


def intervals(counts: Sequence[Counts]) -> dict[str, tuple[float, float]]:
    """95% bootstrap intervals of `scores`, from resampling the images."""
    return {name: _bounds(values) for name, values in _resampled(counts).items()}


def difference(first: Sequence[Counts], second: Sequence[Counts]) -> Difference:
    """One F minus the other, with the 95% interval from scoring both on the same resamples of the same images."""
    assert len(first) == len(second)
    return Difference(
        scores(first)["f"] - scores(second)["f"], *_bounds(_resampled(first)["f"] - _resampled(second)["f"])
    )


def _resampled(counts: Sequence[Counts]) -> dict[str, np.ndarray]:
    """The draws depend on the number of images alone, which is what pairs them."""
    table, random = np.reshape(counts, (-1, 4)).astype(float), np.random.default_rng(0)
    draws = (random.integers(len(table) or 1, size=len(table)) for _ in range(RESAMPLES))
    return _scores(np.transpose([np.bincount(drawn, minlength=len(table)) @ table for drawn in draws]))


def _bounds(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return low, high


def _scores(sums: np.ndarray) -> dict[str, np.ndarray]:
    selected, correct, wanted, extracted = sums
    precision, recall, recall_star = (100 * _ratio(correct, total) for total in (selected, wanted, extracted))
    return {
        "precision": precision,
        "recall": recall,
        "f": f_score(precision, recall),
        "recall_star": recall_star,
        "f_star": f_score(precision, recall_star),
    }


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
