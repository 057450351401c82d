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
        chosen = np.flatnonzero(keep).tolist()
        return Segments([self.rles[i] for i in chosen], [self.category_ids[i] for i in chosen])


def overlaps(found: Segments, truth: Segments) -> np.ndarray:
    """(found, true) IoUs, which are 0 between different categories."""
    iou = np.zeros((len(found.rles), len(truth.rles)))
    for category_id in set(found.category_ids) & set(truth.category_ids):
        rows, columns = ([i for i, id in enumerate(side.category_ids) if id == category_id] for side in (found, truth))
        iou[[[row] for row in rows], columns] = masks.iou(
            [found.rles[i] for i in rows], [truth.rles[i] for i in columns]
        )
    return iou


def assign(iou: np.ndarray) -> np.ndarray:
    """For each true segment, the found one that it matches, or -1. Best IoU first; each is used once at most."""
    matches = [-1] * iou.shape[1]
    rows, columns = (iou > MIN_IOU).nonzero()
    for _, found, true in sorted(zip((-iou[rows, columns]).tolist(), rows.tolist(), columns.tolist(), strict=True)):
        if matches[true] < 0 and found not in matches:
            matches[true] = found
    return np.array(matches, int)


def assign_selected(iou: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each true segment: its match among the selected, or -1, and whether anything extracted matches it.

    Found segments may overlap, so the selected are matched on their own: one that was not selected takes no match away.
    """
    matches = assign(iou[selected])
    return matches, (matches >= 0) | (assign(iou) >= 0)
