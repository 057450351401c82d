"""The stuff branch: a semantic segmentation with a channel per class, and channel 0 for unlabelled pixels."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.models.layers import conv_block, masked_mean, resample, resize
from ioid.models.structures import Target


class StuffBranch(nn.Module):
    """Equation 2: each pyramid level is convolved and enlarged to stride 4, and the four are summed."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList()
        for doublings in range(4):
            layers: list[nn.Module] = [conv_block(inputs, width)]
            for _ in range(doublings - 1):
                layers += [nn.Upsample(scale_factor=2, mode="bilinear"), conv_block(width, width)]
            self.levels.append(nn.Sequential(*layers))
        self.classify = nn.Conv2d(width, classes + 1, 1)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        maps = [resize(level(x), pyramid[0].shape[-2:]) for level, x in zip(self.levels, pyramid, strict=True)]
        return self.classify(torch.stack(maps).sum(0))


def class_probabilities(logits: Tensor) -> Tensor:
    return logits.float().softmax(1)[:, 1:]


def channel_map(target: Target, size: tuple[int, ...]) -> Tensor:
    """The true channel of each cell of a `size` grid."""
    return F.pad(target.classes + 1, (1, 0))[resample(target.id_map, size).long()]


def semantic_loss(logits: Tensor, targets: Sequence[Target]) -> Tensor:
    """Cross-entropy over labelled pixels. That leaves out the unknown stuff of a source with things only."""
    truth = torch.stack([channel_map(target, logits.shape[-2:]) for target in targets])
    return masked_mean(F.cross_entropy(logits.float(), truth, reduction="none"), truth > 0)
