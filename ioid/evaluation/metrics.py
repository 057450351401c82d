"""Precision, recall and F (equation 6), and the starred figures that leave out what extraction missed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BETA_SQUARED = 0.3
RESAMPLES = 2000


class Counts(NamedTuple):
    """The instances of one image."""

    selected: int
    correct: int
    wanted: int
    extracted: int
    """The wanted instances that some extracted instance matches, selected or not."""


def f_score(precision: ArrayLike, recall: ArrayLike) -> np.ndarray:
    precision, recall = np.asarray(precision), np.asarray(recall)
    return _ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


def scores(counts: Sequence[Counts]) -> dict[str, float]:
    """In percent, pooled over the images."""
    return {name: float(value) for name, value in _scores(np.reshape(counts, (-1, 4)).sum(0)).items()}


def intervals(counts: Sequence[Counts]) -> dict[str, tuple[float, float]]:
    """95% bootstrap intervals of `scores`, from resampling the images."""
    table, random = np.reshape(counts, (-1, 4)), np.random.default_rng(0)
    sums = [table[random.integers(len(table) or 1, size=len(table))].sum(0) for _ in range(RESAMPLES)]
    bounds = {name: np.percentile(values, [2.5, 97.5]) for name, values in _scores(np.transpose(sums)).items()}
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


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
