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


def crop(maps: Tensor, boxes: Tensor, side: int, mode: str = "bilinear") -> Tensor:
    """Sample each box on a square grid: (B, C, h, w) and (B, K, 4) to (B, K, C, side, side). Outside is 0."""
    steps = (torch.arange(side, device=maps.device) + 0.5) / side
    x = torch.lerp(boxes[..., 0, None], boxes[..., 2, None], steps)[:, :, None, :]
    y = torch.lerp(boxes[..., 1, None], boxes[..., 3, None], steps)[:, :, :, None]
    grid = torch.stack(torch.broadcast_tensors(x, y), -1).flatten(1, 2) * 2 - 1
    samples = F.grid_sample(maps.float(), grid, mode, align_corners=False)
    return samples.unflatten(2, (boxes.shape[1], side)).transpose(1, 2)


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
