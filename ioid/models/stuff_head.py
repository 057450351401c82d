"""A semantic map from frozen features, which learns stuff from captions too where no mask gives it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.models.layers import coordinates, masked_mean, resize
from ioid.models.structures import Features, Target
from ioid.models.stuff import channel_map

SCALES = {"dino": 0.25, "c4": 0.5, "c2": 0.5}
NAMED_SHARE = 0.25
"""Stuff that the captions name is taken to fill at least this share of the background."""
WEAK_WEIGHT = 0.07
"""Of a photo without stuff masks, against one with them."""


class StuffHead(nn.Module):
    """Linear in each cell, its neighbourhood and the whole photo: more capacity overfits a hundred photos.

    It says which stuff a cell is or that it is a thing, and apart from that, which thing it would be.
    """

    def __init__(self, channels: dict[str, int], things: int, classes: int) -> None:
        super().__init__()
        self.things = things
        inputs = sum(channels[name] for name in SCALES) + 2
        self.cell = nn.Conv2d(inputs, classes + 1, 1)
        self.nearby, self.scene = (nn.Conv2d(inputs, classes + 1, 1, bias=False) for _ in range(2))
        self.dropout = nn.Dropout2d(0.4)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Features) -> Tensor:
        """(B, classes, h, w) probabilities."""
        which_thing, kind = self._log_probabilities(features)
        return torch.cat([which_thing + kind[:, :1], kind[:, 1:]], 1).exp()

    def losses(self, features: Features, targets: Sequence[Target]) -> dict[str, Tensor]:
        images = zip(*self._log_probabilities(features), targets, strict=True)
        losses = torch.stack([self._losses(thing, kind, target) for thing, kind, target in images]).mean(0)
        return dict(zip(("thing_class", "stuff", "named_stuff"), losses, strict=True))

    def _log_probabilities(self, features: Features) -> tuple[Tensor, Tensor]:
        """Over the things; and over "a thing", then the stuff."""
        maps = [resize(features[name], features["dino"].shape[-2:]) * scale for name, scale in SCALES.items()]
        x = self.dropout(torch.cat([*maps, coordinates(maps[0])], 1))
        nearby = F.avg_pool2d(self.nearby(x).float(), 5, 1, 2, count_include_pad=False)
        logits = self.cell(x) + nearby + self.scene(x.mean((2, 3), keepdim=True)) / 4
        return logits[:, : self.things].log_softmax(1), logits[:, self.things :].log_softmax(1)

    def _losses(self, which_thing: Tensor, kind: Tensor, target: Target) -> Tensor:
        truth = channel_map(target, kind.shape[-2:]).flatten()
        which_thing, kind = which_thing.flatten(1), kind.flatten(1)
        thing_loss = -which_thing.gather(0, (truth - 1).clamp(0, self.things - 1)[None])[0]
        kind_loss = -kind.gather(0, (truth - self.things).clamp(min=0)[None])[0]
        unknown = (truth == 0) & ~target.has_stuff
        weight = torch.where(target.has_stuff, 1, WEAK_WEIGHT)
        return torch.stack(
            [
                WEAK_WEIGHT * masked_mean(thing_loss, (truth > 0) & (truth <= self.things)),
                weight * (kind_loss * (truth > 0)).mean(),
                weight * self._weak_loss(kind[1:], target.mentions[self.things :], unknown),
            ]
        )

    def _weak_loss(self, stuff: Tensor, mentions: Tensor, background: Tensor) -> Tensor:
        """Without stuff masks: the background is some stuff, and its likeliest part is stuff that the captions name."""
        if not len(stuff):
            return stuff.sum()
        named = (stuff + (mentions / mentions.max().clamp(min=1e-6) + 1e-9).log()[:, None]).logsumexp(0)
        rank = named.detach().masked_fill(~background, -torch.inf).argsort(descending=True).argsort()
        likeliest = background & (rank < NAMED_SHARE * background.sum())
        return -(stuff.logsumexp(0) * background).mean() + mentions.max() * masked_mean(-named, likeliest)
