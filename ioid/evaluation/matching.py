"""Which found instance stands for which true one (section 5.1)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ioid.coco import masks

MIN_IOU = 0.5


class Segments(NamedTuple):
    rles: Sequence[masks.Rle]
    category_ids: Sequence[int]

    def where(self, keep: Sequence[bool] | np.ndarray) -> "Segments":
        chosen = np.flatnonzero(keep)
        return Segments([self.rles[i] for i in chosen], [self.category_ids[i] for i in chosen])


def overlaps(found: Segments, truth: Segments) -> np.ndarray:
    """(found, true) IoUs, which are 0 between different categories."""
    return masks.iou(found.rles, truth.rles) * np.equal.outer(found.category_ids, truth.category_ids)


def assign(iou: np.ndarray) -> np.ndarray:
    """For each true segment, the found one that it matches, or -1. Best IoU first; each is used once at most."""
    matches = np.full(iou.shape[1], -1)
    candidates = np.argwhere(iou > MIN_IOU)
    for found, true in candidates[np.argsort(-iou[iou > MIN_IOU], kind="stable")]:
        if matches[true] < 0 and found not in matches:
            matches[true] = found
    return matches
