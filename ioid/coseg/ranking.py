"""From response maps and proposals to instances: the terms of the ranking, one instance a peak, and NMS.

Responses are (K, h, w), one for each peak. Co-saliency is (h, w) from 0 to 1. Proposals are (P, h, w) from 0 to 1.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.coco import masks
from ioid.coco.masks import Rle
from ioid.coco.upscale import upscale
from ioid.coseg.metrics import Scored

BETA = 0.8
GAMMA = 1e-5
CONTOUR = 5
NMS_IOU = 0.4


def covered(responses: Tensor, saliency: Tensor, proposals: Tensor) -> Tensor:
    """(K, P): the co-salient response of each peak that lies in each proposal."""
    return (responses * saliency).flatten(1) @ proposals.flatten(1).float().T


def background(saliency: Tensor, proposals: Tensor) -> Tensor:
    """(P,): the area of each proposal that is not co-salient."""
    return proposals.flatten(1).float() @ (1 - saliency).flatten()


def rank(responses: Tensor, saliency: Tensor, proposals: Tensor) -> Tensor:
    """(K, P) of DeepCO3's score: response inside, plus response on the contour, less background."""
    inside, on_contour = (covered(responses, saliency, part) for part in (proposals, contours(proposals)))
    return BETA * inside + on_contour - GAMMA * background(saliency, proposals)


def contours(proposals: Tensor) -> Tensor:
    """The pixels of bool proposals that have both inside and outside in their `CONTOUR`-sided square."""
    return _dilate(proposals) & _dilate(~proposals)


def select(scores: Tensor, proposals: Sequence[Rle], *, nested: float = 0.0) -> list[tuple[int, float]]:
    """The number and score of each peak's best proposal, from (K, P) scores, after NMS and best first.

    A mask that survives NMS inside a better one, or around it, loses up to the share `nested` of its score.
    """
    if not scores.numel():
        return []
    best, chosen = scores.max(1)
    rles, start = [proposals[index] for index in chosen.tolist()], best.double().numpy()
    iou, areas = masks.iou(rles, rles), np.array([masks.area(rle) for rle in rles])
    within = iou / (1 + iou) * np.add.outer(areas, areas) / np.minimum.outer(areas, areas).clip(min=1)
    found, alive, kept = [], areas > 0, np.ones(len(rles))
    while alive.any():
        index = int(np.where(alive, start * kept, -np.inf).argmax())
        found.append((int(chosen[index]), float(start[index] * kept[index])))
        alive &= iou[index] <= NMS_IOU
        kept = np.minimum(kept, 1 - nested * within[index])
    return found


def at_size(found: Scored, size: tuple[int, int]) -> Scored:
    """The masks at the photo's `size` (width, height), less any speck that comes to no pixel there."""
    resized = [(upscale(masks.decode(rle), 1, size), score) for rle, score in found]
    return [(rle, score) for rle, score in resized if masks.area(rle)]


def _dilate(proposals: Tensor) -> Tensor:
    for axis in (1, 2):
        padded = F.pad(proposals, (0, 0) * (2 - axis) + (CONTOUR // 2,) * 2)
        proposals = torch.zeros_like(proposals)
        for shift in range(CONTOUR):
            proposals |= padded.narrow(axis, shift, proposals.shape[axis])
    return proposals
