"""The tensors that pass between the network's modules.

Boxes are (x1, y1, x2, y2) as shares of the image's width and height. A class is a place in the model's list of
categories. In an id map, 0 is unlabelled and k + 1 is instance k. Batches are padded to their longest member.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Features = dict[str, Tensor]
"""The outputs of one backbone pass, each with the batch as its first axis."""


@dataclass(frozen=True)
class Tensors:
    """A record whose fields are all tensors."""

    def pack(self, prefix: str = "") -> dict[str, Tensor]:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def unpack(cls, tensors: dict[str, Tensor], prefix: str = "") -> Self:
        return cls(**{field.name: tensors[prefix + field.name] for field in fields(cls)})

    @classmethod
    def stack(cls, items: Sequence[Self]) -> Self:
        """A batch of unbatched records, padded with zeros along their first axis."""
        columns = {field.name: [getattr(item, field.name) for item in items] for field in fields(cls)}
        return cls(**{name: pad_sequence(column, batch_first=True) for name, column in columns.items()})

    def to(self, device: torch.device | str) -> Self:
        return self.unpack({name: tensor.to(device) for name, tensor in self.pack().items()})


@dataclass(frozen=True)
class Target(Tensors):
    """The truth for one image."""

    id_map: Tensor  # (H, W) int16
    classes: Tensor  # (N,)
    boxes: Tensor  # (N, 4)
    crowd: Tensor  # (N,) bool
    is_ioi: Tensor  # (N,) bool
    has_stuff: Tensor  # () bool. If false, whatever lies outside the things is unknown.
    mentions: Tensor  # (classes,) the share of captions that could mean each stuff class


@dataclass(frozen=True)
class Proposals(Tensors):
    """Overlapping instances, best score first. Padding has score 0."""

    classes: Tensor  # (B, K)
    scores: Tensor  # (B, K)
    frames: Tensor  # (B, K, 4) the box that each mask spans
    masks: Tensor  # (B, K, h, w) probabilities


@dataclass(frozen=True)
class Panoptic(Tensors):
    """Instances that do not overlap. Padding, and whatever fusion dropped, has area 0."""

    id_map: Tensor  # (B, H, W) uint8
    classes: Tensor  # (B, N)
    scores: Tensor  # (B, N)
    boxes: Tensor  # (B, N, 4)
    areas: Tensor  # (B, N) shares of the image
    quality: Tensor  # (B, N, 3) the mask's certainty, its visible share, and the semantic map's belief in its class


@dataclass(frozen=True)
class Scene(Tensors):
    """All that a selector sees of an image: its instances, and the interest map. Shapes are those of a batch."""

    id_map: Tensor  # (B, G, G) uint8
    interest: Tensor  # (B, G, G) uint8, where 255 is certain interest
    classes: Tensor  # (B, N)
    scores: Tensor  # (B, N)
    boxes: Tensor  # (B, N, 4)
    areas: Tensor  # (B, N)
    quality: Tensor  # (B, N, 3)
    descriptors: Tensor  # (B, N, D) float16 backbone features, averaged over each mask

    @property
    def valid(self) -> Tensor:
        return self.areas > 0

    def item(self, index: int) -> "Scene":
        """One image of the batch, without padding."""
        valid = self.valid[index]
        per_instance = {name: t[index][valid] for name, t in self.pack().items() if name not in ("id_map", "interest")}
        renumber = torch.cat([valid.new_zeros(1), valid.cumsum(0) * valid]).to(torch.uint8)
        return Scene(renumber[self.id_map[index].long()], self.interest[index], **per_instance)


@dataclass(frozen=True)
class SceneLabels(Tensors):
    """What is true of each instance of a scene, as (B, N) floats. NaN is unknown."""

    correct: Tensor  # 1 if it matches a true segment
    mentioned: Tensor  # 1 if the segment that it stands for is of interest
    interest: Tensor  # the share of captions that refer to that segment

    @property
    def is_ioi(self) -> Tensor:
        """1 if selecting the instance is a true positive."""
        return torch.where(self.correct == 0, 0.0, self.correct * self.mentioned)
