"""Masks for the boxes of a frozen detector, learnt from a few thousand examples."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.models.layers import box_grid, conv_block, coordinates, crop, resize
from ioid.models.structures import Features

SIDE = 48
MARGIN = 0.12
"""A mask's frame reaches this share of the box beyond each side, since boxes are not exact."""
AFFINITIES = 4
SHARPNESS = {"dino": (8, 25), "memory": (15,)}
HINTS = 4 + 3 + 2 + 2 + AFFINITIES


def frame(boxes: Tensor) -> Tensor:
    margin = (boxes[..., 2:] - boxes[..., :2]) * MARGIN + 0.004
    return torch.cat([boxes[..., :2] - margin, boxes[..., 2:] + margin], -1)


class MaskHead(nn.Module):
    """A small U-Net over each frame, steered by the detector's query.

    Beside learnt features it is given hints that hold for any category: how much each cell resembles the middle of the
    box and the ring around it, how many of its lookalikes lie in the box, and which other boxes cover it.
    """

    def __init__(self, channels: dict[str, int], classes: int, width: int) -> None:
        super().__init__()
        self.context = nn.ModuleDict({name: nn.Conv2d(channels[name], width, 1) for name in ("dino", "memory", "c4")})
        self.texture = nn.Conv2d(channels["c3"], width // 2, 1)
        self.edges = nn.Conv2d(channels["c2"], width // 4, 1)
        self.keys = nn.Conv2d(channels["memory"], AFFINITIES * 16, 1)
        self.queries = nn.Linear(channels["memory"], AFFINITIES * 16)
        self.steer = nn.Linear(channels["memory"], 2 * width)
        self.steer_by_class = nn.Embedding(classes, 2 * width)
        for parameter in (self.steer.weight, self.steer.bias, self.steer_by_class.weight):
            nn.init.zeros_(parameter)
        self.enter = conv_block(width + width // 2, width, 1)
        self.hints = nn.Conv2d(HINTS, width, 3, padding=1)
        self.down = conv_block(width, width, stride=2)
        self.bottom = nn.Sequential(conv_block(width, width), conv_block(width, width, dilation=2))
        self.whole = nn.Conv2d(width, width, 1)
        self.up = nn.Sequential(conv_block(width, width), conv_block(width, width // 2))
        self.narrow = nn.Conv2d(width // 2, width // 4, 1)
        self.fine = nn.Sequential(conv_block(width // 4, width // 4), nn.Conv2d(width // 4, 1, 3, padding=1))
        self.dropout = nn.Dropout(0.1)

    def forward(self, features: Features, slots: Tensor, classes: Tensor, boxes: Tensor) -> Tensor:
        """(B, K, SIDE, SIDE) logits over `frame(boxes)`, for the (B, K) queries `slots`."""
        frames, grid = frame(boxes), features["dino"].shape[-2:]
        queries = features["queries"].take_along_dim(slots[..., None], 1)
        maps = [resize(layer(self.dropout(features[name])), grid) for name, layer in self.context.items()]
        crops = [crop(level, frames, SIDE // 2) for level in (sum(maps[1:], maps[0]), self.texture(features["c3"]))]
        x = self.enter(_channels_last(torch.cat(crops, 2)))
        x = x + self.hints(_channels_last(self._hints(features, queries, slots, boxes)))
        steering = self.steer(self.dropout(queries)) + self.steer_by_class(classes)
        scale, shift = steering.flatten(0, 1)[..., None, None].to(x.dtype).chunk(2, 1)
        x = F.relu(x * (1 + scale) + shift)
        deep = self.down(x)
        deep = deep + self.bottom(deep + self.whole(deep.mean((2, 3), keepdim=True)))
        x = self.up(x + F.interpolate(deep, scale_factor=2))
        edges = _channels_last(crop(self.edges(features["c2"]), frames, SIDE))
        logits = self.fine(F.relu(resize(self.narrow(x), (SIDE, SIDE)) + edges))
        return logits.float().view(*slots.shape, SIDE, SIDE)

    def _hints(self, features: Features, queries: Tensor, slots: Tensor, boxes: Tensor) -> Tensor:
        frames, memory = frame(boxes), features["memory"]
        keys = self.keys(memory).unflatten(1, (AFFINITIES, -1))
        affinity = torch.einsum("bkac,bachw->bkahw", self.queries(queries).unflatten(2, (AFFINITIES, -1)), keys) / 4
        own_maps = (_likeness(features, "dino", boxes), torch.cat([_likeness(features, "memory", boxes), affinity], 2))
        hints = [crop(maps.flatten(0, 1), frames.flatten(0, 1)[:, None], SIDE // 2)[:, 0] for maps in own_maps]
        hints += [_rivals(features, slots, boxes).flatten(0, 1), coordinates(hints[0])]
        return torch.cat([hint.to(affinity.dtype) for hint in hints], 1).unflatten(0, slots.shape)


def _likeness(features: Features, name: str, boxes: Tensor) -> Tensor:
    """(B, K, C, h, w): each cell's cosine with the middle of each box and with the ring around it, then `_kinship`."""
    maps = features[name]
    height, width = maps.shape[-2:]
    cells = F.normalize((maps - maps.mean((2, 3), keepdim=True)).flatten(2), dim=1)
    centre, half = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    x, y = (
        ((torch.arange(side, device=maps.device) + 0.5) / side - centre[..., axis, None]).abs()
        / half[..., axis, None].clamp(min=0.75 / side)
        for axis, side in enumerate((width, height))
    )
    reach = torch.maximum(y[..., :, None], x[..., None, :])
    middle = torch.exp(-2 * (y[..., :, None] ** 2 + x[..., None, :] ** 2))
    weights = torch.stack([middle, (reach > 1) * torch.exp(-reach)], 2).flatten(3).flatten(1, 2)
    prototypes = F.normalize(weights.to(cells.dtype) @ cells.mT, dim=2)
    cosines = 2 * (prototypes @ cells).unflatten(1, (-1, 2))
    kinship = _kinship(cells, _coverage(boxes, height, width), SHARPNESS[name])
    return torch.cat([cosines, kinship.to(cosines.dtype)], 2).unflatten(3, (height, width))


def _kinship(cells: Tensor, inside: Tensor, sharpness: tuple[int, ...]) -> Tensor:
    """The share of each cell's lookalikes that lie in each box. Background has its like outside the box too."""
    cosines = (cells.mT @ cells).float()
    cosines.diagonal(dim1=1, dim2=2).fill_(-1)
    return torch.stack([inside @ (cosines * factor).softmax(-1).mT for factor in sharpness], 2) * 4 - 2


def _coverage(boxes: Tensor, height: int, width: int) -> Tensor:
    """(B, K, cells): the share of each cell that each box covers."""
    across, down = (
        (boxes[..., axis::2, None] * side - torch.arange(side, device=boxes.device)).clamp(0, 1).diff(dim=2)
        for axis, side in enumerate((width, height))
    )
    return (down.mT * across).flatten(2)


def _rivals(features: Features, slots: Tensor, boxes: Tensor) -> Tensor:
    """(B, K, 2, side, side): how surely each cell lies in another box of the same label, and in a smaller box."""
    scores, labels = features["labels"].max(-1)
    others = features["boxes"]
    x, y = box_grid(frame(boxes), SIDE // 2)
    across, down = (
        (1 - (2 * (points[:, :, None] - start) / (end - start).clamp(min=1e-4) - 1) ** 4).clamp(min=0)
        for points, (start, end) in (
            (x, others[:, None, :, 0::2, None].unbind(3)),
            (y, others[:, None, :, 1::2, None].unbind(3)),
        )
    )
    weight = scores[:, None] ** 4 * (slots[..., None] != torch.arange(others.shape[1], device=slots.device))
    same = labels.gather(1, slots)[..., None] == labels[:, None]
    smaller = _area(others)[:, None] < _area(boxes)[..., None]
    return torch.stack([(down * (weight * kind)[..., None]).mT @ across for kind in (same, smaller)], 2).clamp(max=1)


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def _channels_last(crops: Tensor) -> Tensor:
    return crops.flatten(0, 1).contiguous(memory_format=torch.channels_last)
