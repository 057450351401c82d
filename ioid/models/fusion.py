"""Fusion of overlapping proposals and a semantic map into instances that do not overlap (section 4.2).

Everything works on padded batches, so a GPU is waited for once a batch and never per instance.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.models.config import MAX_PROPOSALS
from ioid.models.layers import resample, resize
from ioid.models.structures import Panoptic, Proposals

DUPLICATE_IOU = 0.6
"""A proposal that overlaps a better one this much is the same object under another name."""
MAX_COVERED = 0.5
"""A proposal is dropped if better ones take more than this share of it."""
SURE_FIRST, SMALL_FIRST = 8, 0.4
"""The powers of score and area that decide a pixel that two masks claim."""
COARSE_SIDE = 96
"""Overlaps are judged on a grid of at most this side."""
MAX_STUFF = 255 - MAX_PROPOSALS


def fuse(proposals: Proposals, semantic: Tensor, things: int, size: tuple[int, ...], min_stuff_area: float) -> Panoptic:
    """Proposals claim pixels first. Each stuff class then makes one instance, connected or not, of what is left.

    `semantic` is (B, classes, h, w) probabilities, whose first `things` channels are not stuff.
    """
    coarse = (min(size[0], COARSE_SIDE), min(size[1], COARSE_SIDE))
    kept, visible = _survivors(proposals, coarse)
    id_map = _winners(paste(_claims(proposals) * kept[..., None, None], proposals.frames, size))
    stuff_classes, stuff_map = _stuff(semantic, things, id_map, min_stuff_area)
    count = proposals.classes.shape[1]
    id_map = torch.where((id_map == 0) & (stuff_map > 0), stuff_map + count, id_map)

    classes = torch.cat([proposals.classes, stuff_classes], 1)
    boxes, areas = _measure(id_map, classes.shape[1])
    areas[:, count:] *= areas[:, count:] >= min_stuff_area
    alive = F.pad(areas > 0, (1, 0))
    id_map = id_map * alive.gather(1, id_map.flatten(1).long()).view_as(id_map)

    beliefs = semantic.flatten(2).gather(1, classes[..., None].expand(-1, -1, semantic[0, 0].numel()))
    weights = mask_weights(id_map, classes.shape[1], semantic.shape[-2:])
    belief = (beliefs * weights).sum(-1)
    certainty = torch.cat([_certainty(proposals.masks.flatten(2)), _certainty(beliefs[:, count:])], 1)
    quality = torch.stack([certainty, F.pad(visible, (0, stuff_classes.shape[1]), value=1), belief], -1)
    return Panoptic(id_map, classes, torch.cat([proposals.scores, belief[:, count:]], 1), boxes, areas, quality)


def paste(masks: Tensor, frames: Tensor, size: tuple[int, ...]) -> Tensor:
    """Stretch each (h, w) mask bilinearly over its frame in a `size` image of zeros, as two matrix products."""
    rows = _interpolation(frames[..., 1], frames[..., 3], masks.shape[-2], size[0])
    columns = _interpolation(frames[..., 0], frames[..., 2], masks.shape[-1], size[1])
    return rows @ masks @ columns.mT


def mask_weights(id_map: Tensor, count: int, grid: tuple[int, ...]) -> Tensor:
    """(B, count, cells): how each instance is spread over the cells of `grid`. A product with it is a masked mean."""
    cells = torch.arange(grid[0] * grid[1], device=id_map.device).view(grid[0], grid[1])
    slots = (id_map.long() * cells.numel() + resample(cells, id_map.shape[-2:])).flatten(1)
    pixels = _histogram(slots, (count + 1) * cells.numel()).unflatten(1, (count + 1, cells.numel()))[:, 1:]
    return pixels / pixels.sum(-1, keepdim=True).clamp(min=1)


def _interpolation(start: Tensor, end: Tensor, cells: int, pixels: int) -> Tensor:
    """(..., pixels, cells) weights of linear interpolation, zero outside [start, end]."""
    centres = (torch.arange(pixels, device=start.device) + 0.5) / pixels
    place = (centres - start[..., None]) / (end - start).clamp(min=1e-6)[..., None]
    cell = torch.where((place >= 0) & (place <= 1), (place * cells - 0.5).clamp(0, cells - 1), -2)
    return (cell[..., None] - torch.arange(cells, device=start.device)).abs_().neg_().add_(1).clamp_(min=0)


def _claims(proposals: Proposals) -> Tensor:
    """Positive inside each mask. A sure small thing outbids a large one, whose mask is too coarse for a hole."""
    areas = (proposals.frames[..., 2:] - proposals.frames[..., :2]).prod(-1) * proposals.masks.mean((2, 3))
    return (proposals.masks - 0.5) * (proposals.scores**SURE_FIRST * (areas + 1e-4) ** -SMALL_FIRST)[..., None, None]


def _winners(claims: Tensor) -> Tensor:
    """The uint8 id map of the strongest positive claim on each pixel. Overwrites the float32 (B, K, H, W) `claims`.

    Positive floats sort as their bits do, so the id can ride in the lowest byte through `amax`, which on a CPU is
    several times faster than `argmax`.
    """
    if not claims.shape[1]:
        return claims.sum(1).to(torch.uint8)
    ids = torch.arange(1, claims.shape[1] + 1, device=claims.device, dtype=torch.int32)[:, None, None]
    best = claims.view(torch.int32).bitwise_and_(~0xFF).bitwise_or_(ids).amax(1)
    return (best & 0xFF).mul_(best > 0xFF).to(torch.uint8)


def _survivors(proposals: Proposals, grid: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Which proposals stay, and the share of each that the others leave visible."""
    claims = paste(_claims(proposals), proposals.frames, grid)
    inside = (claims > 0).flatten(2).float()
    shared = inside @ inside.mT
    areas = shared.diagonal(dim1=1, dim2=2)
    iou = shared / (areas[:, :, None] + areas[:, None] - shared).clamp(min=1)
    same_class = proposals.classes[:, :, None] == proposals.classes[:, None]
    repeats = (iou > DUPLICATE_IOU) | (same_class & (shared > MAX_COVERED * areas[:, None]))
    kept = ~repeats.triu(1).any(1)
    won = _histogram(_winners(claims.mul_(kept[..., None, None])).flatten(1).long(), kept.shape[1] + 1)[:, 1:]
    # A speck between the coarse grid's points has no area there, and counts as wholly visible.
    visible = torch.where(areas > 0, won / areas.clamp(min=1), 1)
    return kept & (visible >= 1 - MAX_COVERED), visible


def _stuff(semantic: Tensor, things: int, claimed: Tensor, min_area: float) -> tuple[Tensor, Tensor]:
    """The (B, S) stuff classes that may be large enough, and their id map."""
    # Channel 0 is any thing: where it wins there is no stuff, even if no proposal claims the pixel.
    # Beside a claimed pixel it is only that thing's blur, and would leave a halo.
    beside = F.adaptive_max_pool2d((claimed > 0).float()[:, None], (semantic.shape[2], semantic.shape[3]))
    beside = F.max_pool2d(beside, 3, 1, 1)
    merged = torch.cat([semantic[:, :things].sum(1, keepdim=True) * (1 - beside), semantic[:, things:]], 1)
    shares = _histogram(merged.argmax(1).flatten(1), merged.shape[1])[:, 1:] / merged[0, 0].numel()
    order = shares.argsort(dim=1, descending=True, stable=True)
    large = shares.gather(1, order) > min_area / 2
    count = min(int(large.sum(1).max()), MAX_STUFF)
    order, large = order[:, :count], large[:, :count]
    chosen = merged[:, 1:].take_along_dim(order[..., None, None], 1) * large[..., None, None]
    rivals = torch.cat([merged[:, :1] + 1e-6, chosen], 1).contiguous()
    return order + things, _winners(resize(rivals, claimed.shape[-2:])) - 1


def _measure(id_map: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Tight boxes and areas of the instances of an id map."""
    ids = id_map.long()
    height, width = ids.shape[1:]
    rows = _histogram(ids, count + 1)[..., 1:]
    columns = _histogram(ids.mT, count + 1)[..., 1:]
    (y1, y2), (x1, x2) = _extent(rows > 0), _extent(columns > 0)
    return torch.stack([x1, y1, x2, y2], -1), rows.sum(1) / (height * width)


def _extent(present: Tensor) -> tuple[Tensor, Tensor]:
    """Where each column of (B, length, N) starts and ends, as shares of the length."""
    length, marks = present.shape[1], present.to(torch.uint8)
    return marks.argmax(1) / length, 1 - marks.flip(1).argmax(1) / length


def _histogram(values: Tensor, bins: int) -> Tensor:
    counts = torch.zeros(*values.shape[:-1], bins, device=values.device)
    return counts.scatter_add_(-1, values, counts.new_ones(()).expand(values.shape))


def _certainty(probabilities: Tensor) -> Tensor:
    """Near 1 for a crisp mask: how little its area depends on the threshold."""
    return (probabilities > 0.7).sum(-1) / (probabilities > 0.3).sum(-1).clamp(min=1)
