"""Mask average precision and CorLoc of one group, as DeepCO3 reports them, in percent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from pycocotools import mask as coco_mask

from ioid.coco import masks
from ioid.coco.masks import Rle

THRESHOLDS = {"ap25": 0.25, "ap50": 0.5}

Scored = Sequence[tuple[Rle, float]]
"""The masks found in one photo, each with its score."""


@dataclass(frozen=True)
class Truth:
    instances: Sequence[Rle]
    crowds: Sequence[Rle] = field(default_factory=list)


def score_group(truths: Sequence[Truth], found: Sequence[Scored]) -> dict[str, float]:
    precisions = {name: average_precision(truths, found, threshold) for name, threshold in THRESHOLDS.items()}
    return {**precisions, "corloc": corloc(truths, found)}


def mean_scores(groups: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([scores[name] for scores in groups.values()])) for name in (*THRESHOLDS, "corloc")}


def average_precision(truths: Sequence[Truth], found: Sequence[Scored], threshold: float) -> float:
    """Greedy matching by score at an IoU above `threshold`, then the area under the whole interpolated curve.

    A crowd need not be found, and an unmatched mask is left out if more than `threshold` of it lies in a crowd.
    """
    outcomes = [outcome for pair in zip(truths, found, strict=True) for outcome in _match(*pair, threshold)]
    hits = np.array([hit for _, hit in sorted(outcomes, key=lambda outcome: -outcome[0])], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return 100 * float(envelope[hits].sum()) / max(1, sum(len(truth.instances) for truth in truths))


def corloc(truths: Sequence[Truth], found: Sequence[Scored]) -> float:
    """Of the photos with an instance, the share where the best mask's box has an IoU above 0.5 with a true box."""
    located = [
        bool(scored) and _box_iou(max(scored, key=lambda entry: entry[1])[0], truth.instances) > 0.5
        for truth, scored in zip(truths, found, strict=True)
        if truth.instances
    ]
    return 100 * sum(located) / max(1, len(located))


def _match(truth: Truth, scored: Scored, threshold: float) -> list[tuple[float, bool]]:
    ranked = sorted(scored, key=lambda entry: -entry[1])
    overlaps = masks.iou([rle for rle, _ in ranked], truth.instances)
    outcomes = []
    for (rle, score), row in zip(ranked, overlaps, strict=True):
        if row.max(initial=0) > threshold:
            overlaps[:, row.argmax()] = 0
            outcomes.append((score, True))
        elif not any(coco_mask.iou([rle], [crowd], [1]).item() > threshold for crowd in truth.crowds):
            outcomes.append((score, False))
    return outcomes


def _box_iou(rle: Rle, others: Sequence[Rle]) -> float:
    return float(coco_mask.iou([masks.bbox(rle)], [masks.bbox(other) for other in others], [0] * len(others)).max())
