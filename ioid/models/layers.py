"""Small pieces that several modules use."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def group_norm(channels: int, **_: object) -> nn.GroupNorm:
    """Unlike batch norm, it gives the same result however a batch is spread over workers."""
    return nn.GroupNorm(math.gcd(8, channels), channels)


def conv_block(inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, group_norm(outputs), nn.ReLU(inplace=True))


def resize(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    """Bilinear when enlarging, and averaging when shrinking, of (B, C, h, w)."""
    if maps.shape[-2:] == size:
        return maps
    if maps.shape[-2] >= 2 * size[0] and maps.shape[-1] >= 2 * size[1]:
        return F.adaptive_avg_pool2d(maps, (size[0], size[1]))
    return F.interpolate(maps, size, mode="bilinear")


def resample(id_map: Tensor, size: tuple[int, ...]) -> Tensor:
    """The value at the centre of each cell of a `size` grid over (..., H, W)."""
    rows, columns = (
        ((torch.arange(new, device=id_map.device) + 0.5) * (old / new)).long()
        for old, new in zip(id_map.shape[-2:], size, strict=True)
    )
    return id_map[..., rows, :][..., columns]


def crop(maps: Tensor, boxes: Tensor, side: int) -> Tensor:
    """Resample each box to a square, without aliasing: (B, C, h, w) and (B, K, 4) to (B, K, C, side, side).

    Outside the image is 0. As two matrix products this is faster than `roi_align`, above all backwards.
    """
    (batch, channels, height, width), count = maps.shape, boxes.shape[1]
    rows = _sampling(boxes[..., 1], boxes[..., 3], height, side).to(maps.dtype)
    columns = _sampling(boxes[..., 0], boxes[..., 2], width, side).to(maps.dtype)
    strips = rows.flatten(1, 2) @ maps.permute(0, 2, 3, 1).flatten(2)
    strips = strips.view(batch, count, side, width, channels).transpose(2, 3).flatten(3)
    return (columns @ strips).unflatten(3, (side, channels)).permute(0, 1, 4, 3, 2)


def box_grid(boxes: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The (..., side) x and y of the centres of a square grid over each box."""
    steps = (torch.arange(side, device=boxes.device) + 0.5) / side
    x, y = (torch.lerp(boxes[..., axis, None], boxes[..., axis + 2, None], steps) for axis in (0, 1))
    return x, y


def _sampling(start: Tensor, end: Tensor, cells: int, side: int) -> Tensor:
    """(..., side, cells) weights of a triangle filter, widened where the samples lie further apart than the cells."""
    step = ((end - start) / side)[..., None]
    centres = start[..., None] + step * (torch.arange(side, device=start.device) + 0.5)
    distances = (centres[..., None] * cells - 0.5 - torch.arange(cells, device=start.device)).abs()
    weights = (1 - distances / (step[..., None] * cells).clamp(min=1)).clamp(min=0)
    return weights * (((centres >= 0) & (centres <= 1)) / weights.sum(-1).clamp(min=1e-6))[..., None]


def coordinates(like: Tensor) -> Tensor:
    """(B, 2, h, w) of x and y from -1 to 1."""
    y, x = (torch.linspace(-1, 1, side, device=like.device, dtype=like.dtype) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy")).expand(len(like), -1, -1, -1)


def normalise(images: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """uint8 RGB to the ImageNet statistics that all the backbones expect."""
    mean = torch.tensor([0.485, 0.456, 0.406], device=images.device)[:, None, None] * 255
    deviation = torch.tensor([0.229, 0.224, 0.225], device=images.device)[:, None, None] * 255
    return images.float().sub_(mean).div_(deviation).to(dtype, memory_format=torch.channels_last)


def masked_mean(values: Tensor, known: Tensor) -> Tensor:
    """The mean over known entries. With none it is a zero that still has a gradient."""
    return torch.where(known, values, 0).sum() / known.sum().clamp(min=1)
