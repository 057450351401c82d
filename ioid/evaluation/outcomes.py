"""Extracted instances set against the truth once, so that any selection of them is scored by counting."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ioid.coco import masks
from ioid.evaluation import metrics
from ioid.evaluation.matching import MIN_IOU, Segments, assign, overlaps

THRESHOLDS = np.arange(1, 100) / 100
SMOOTHING = 0.04
TOUCHING_IOU = 0.1
FATES = (
    "found",
    "not_detected",
    "wrong_category",
    "poor_mask",
    "not_selected",
    "wrongly_selected",
    "wrongly_extracted",
)
"""The first five divide the true instances of interest. The last two divide the false selections."""


@dataclass(frozen=True)
class Outcome:
    """One image whose extracted instances do not overlap, so that no match depends on which of them are selected."""

    judged: np.ndarray
    """Of each instance: whether the truth can judge it. Stuff cannot be judged in a source without stuff."""
    matches: np.ndarray
    """Of each true instance of interest: the instance that matches it, or -1."""

    @property
    def hits(self) -> np.ndarray:
        return np.isin(np.arange(len(self.judged)), self.matches)

    def count(self, selected: np.ndarray) -> metrics.Counts:
        selected, hits = selected & self.judged, self.hits
        return metrics.Counts(int(selected.sum()), int((selected & hits).sum()), len(self.matches), int(hits.sum()))


def compare(found: Segments, wanted: Segments) -> list[dict[str, Any]]:
    """For each true instance of interest: its category and area, its match, and why it has none."""
    same = overlaps(found, wanted)
    best_same, best_any = same.max(0, initial=0), masks.iou(found.rles, wanted.rles).max(0, initial=0)
    matches = assign(same)
    faults = np.select(
        [matches >= 0, best_any > MIN_IOU, best_same > TOUCHING_IOU],
        ["", "wrong_category", "poor_mask"],
        "not_detected",
    )
    return [
        {"category_id": category_id, "area": masks.area(rle), "match": int(match), "fault": str(fault) or None}
        for rle, category_id, match, fault in zip(*wanted, matches, faults, strict=True)
    ]


def count_at(outcomes: Sequence[Outcome], interest: Sequence[np.ndarray], threshold: float) -> list[metrics.Counts]:
    return [outcome.count(values >= threshold) for outcome, values in zip(outcomes, interest, strict=True)]


def sweep(outcomes: Sequence[Outcome], interest: Sequence[np.ndarray]) -> list[dict[str, float]]:
    """The scores at each threshold (table 1)."""
    values = np.concatenate(interest)
    judged, hits = np.concatenate([o.judged for o in outcomes]), np.concatenate([o.hits for o in outcomes])
    wanted = sum(len(outcome.matches) for outcome in outcomes)
    rows = []
    for threshold in THRESHOLDS.tolist():
        selected = judged & (values >= threshold)
        counts = metrics.Counts(selected.sum(), (selected & hits).sum(), wanted, hits.sum())
        rows.append({"threshold": threshold, **metrics.scores([counts])})
    return rows


def best_threshold(outcomes: Sequence[Outcome], interest: Sequence[np.ndarray]) -> float:
    """Where F peaks once it is smoothed: the raw curve of a small validation set has spikes that do not carry over."""
    f = np.array([row["f"] for row in sweep(outcomes, interest)])
    weights = np.exp(-0.5 * (np.subtract.outer(THRESHOLDS, THRESHOLDS) / SMOOTHING) ** 2)
    return float(THRESHOLDS[np.argmax(weights @ f / weights.sum(1))])


def breakdown(wanted: Sequence[dict[str, Any]], selected: np.ndarray, correct: np.ndarray) -> Counter[str]:
    """What became of each instance of interest, from `compare`, and what each false selection was."""
    fates = Counter(item["fault"] or ("found" if selected[item["match"]] else "not_selected") for item in wanted)
    false = selected & ~np.isin(np.arange(len(selected)), [item["match"] for item in wanted])
    fates.update(wrongly_selected=int((false & correct).sum()), wrongly_extracted=int((false & ~correct).sum()))
    return fates
