"""A semantic map from frozen features, which learns stuff from captions too where no mask gives it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.models.layers import coordinates, masked_mean
from ioid.models.structures import Features, Target
from ioid.models.stuff import channel_map, semantic_loss

NAMED_SHARE = 0.25
"""Stuff that the captions name is taken to fill at least this share of the background."""
WEAK_WEIGHT = 0.3


class StuffHead(nn.Module):
    """Linear in each DINOv2 patch, its neighbourhood and the whole photo: more capacity overfits a hundred photos."""

    def __init__(self, channels: dict[str, int], things: int, classes: int) -> None:
        super().__init__()
        self.things = things
        self.patch = nn.Conv2d(channels["dino"] + 2, classes + 1, 1)
        self.nearby = nn.Conv2d(channels["dino"], classes + 1, 1, bias=False)
        self.scene = nn.Conv2d(channels["dino"], classes + 1, 1, bias=False)
        self.dropout = nn.Dropout(0.2)
        for layer in (self.patch, self.nearby, self.scene):
            nn.init.zeros_(layer.weight)

    def forward(self, features: Features) -> Tensor:
        x = self.dropout(features["dino"]) / 4
        logits = self.patch(torch.cat([x, coordinates(x)], 1)).float()
        nearby = F.avg_pool2d(self.nearby(x).float(), 5, 1, 2, count_include_pad=False)
        return logits + nearby / 2 + self.scene(x.mean((2, 3), keepdim=True)) / 2

    def losses(self, features: Features, targets: Sequence[Target]) -> dict[str, Tensor]:
        logits = self(features)
        weak = [self._weak_loss(image, target) for image, target in zip(logits, targets, strict=True)]
        return {"stuff": semantic_loss(logits, targets), "named_stuff": WEAK_WEIGHT * torch.stack(weak).mean()}

    def _weak_loss(self, logits: Tensor, target: Target) -> Tensor:
        """Without stuff masks: the background is some stuff, and its likeliest part is stuff that the captions name."""
        background = (channel_map(target, logits.shape[-2:]) == 0).flatten() & ~target.has_stuff
        stuff = logits.flatten(1).log_softmax(0)[self.things + 1 :]
        mentions = target.mentions[self.things :]
        named = (stuff + (mentions / mentions.max().clamp(min=1e-6) + 1e-9).log()[:, None]).logsumexp(0)
        rank = named.detach().masked_fill(~background, -torch.inf).argsort(descending=True).argsort()
        likeliest = background & (rank < NAMED_SHARE * background.sum())
        return masked_mean(-stuff.logsumexp(0), background) + mentions.max() * masked_mean(-named, likeliest)
