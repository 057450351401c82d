"""What a group's photos share: one direction in DINOv2's feature space, and each patch's place along it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.coseg.dino import Description

REFERENCES = 15
"""A photo is compared with at most this many others, so that time grows linearly with the group."""
ROUNDS = 3


def seeds(group):
    prominence, border = zip(*(_priors(photo) for photo in group), strict=True)
    summaries = torch.stack([photo.summary for photo in group])
    total = summaries.sum(0)
    out = []
    for index, photo in enumerate(group):
        patches = photo.patches.float()
        count = min(REFERENCES, len(group) - 1)
        others = [(index + 1 + step * (len(group) - 1) // count) % len(group) for step in range(count)]
        common = sum((patches @ group[other].patches[prominence[other] >= 0].float().T).amax(1) for other in others)
        named = patches @ (total - photo.summary)
        out.append(_standard(prominence[index] + _standard(common) + _standard(named) - border[index]))
    return out


def _priors(photo):
    patches = photo.patches.float()
    alike = (10 * patches @ patches.T).softmax(1)
    border = torch.ones(photo.grid)
    border[1:-1, 1:-1] = 0
    return _standard(alike @ photo.attention), _standard(alike @ border.flatten())


def _standard(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std(correction=0).clamp(min=1e-6)
