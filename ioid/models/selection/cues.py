"""Plain numbers about each instance and each pair of instances, scaled to lie near -1 to 1."""

import torch
from torch import Tensor

from ioid.models.structures import Scene

INSTANCE_CUES = 22
PAIR_CUES = 6


def pool_interest(scene: Scene, reduce: str, values: Tensor | None = None) -> Tensor:
    """(B, N): the "mean" or "amax" over each mask of the interest map, or of (B, G, G) `values`."""
    values = (scene.interest / 255 if values is None else values).flatten(1)
    # An instance that falls between the grid's points takes the value at the middle of its box.
    x, y = ((scene.boxes[..., :2] + scene.boxes[..., 2:]) / 2 * scene.id_map.shape[-1]).long().unbind(-1)
    middle = values.gather(1, (y * scene.id_map.shape[-1] + x).clamp(max=values.shape[1] - 1))
    pooled = torch.cat([values[:, :1], middle], 1)
    return pooled.scatter_reduce(1, scene.id_map.flatten(1).long(), values, reduce, include_self=False)[:, 1:]


def instance_cues(scene: Scene, things: int) -> Tensor:
    """(B, N, INSTANCE_CUES): an instance alone, among those of its class, and among all."""
    area, is_thing = scene.areas + 1e-5, scene.classes < things
    centre, sides = _centres(scene), scene.boxes[..., 2:] - scene.boxes[..., :2]
    sure = (scene.scores.square() * scene.valid)[:, None]
    peers = (scene.classes[:, :, None] == scene.classes[:, None]) * sure
    kin = (is_thing[:, :, None] == is_thing[:, None]) * sure
    larger = area[:, None] > area[:, :, None]
    interest = pool_interest(scene, "mean")

    def against_largest(group: Tensor) -> Tensor:
        return (area / torch.maximum((group * area[:, None]).amax(2), area)).log() / 2

    cues = [
        is_thing.float(),
        scene.scores * 4 - 3,
        scene.scores.logit(1e-3) / 3,
        area.log() / 2 + 2,
        area.sqrt() * 4 - 1,
        sides.amax(-1) * 3 - 1,
        area / (sides.prod(-1) + 1e-4) * 3 - 1.5,
        (centre[..., 0] - 0.5).abs() * 6 - 1.5,
        centre[..., 1] * 4 - 2,
        (centre - 0.5).norm(dim=-1) * 6 - 2,
        ((scene.boxes < 0.01) | (scene.boxes > 0.99)).sum(-1) / 2,
        *(scene.quality * 4 - 3).unbind(-1),
        peers.sum(2).log1p(),
        (peers * larger).sum(2).log1p(),
        (kin * larger).sum(2).log1p() - 1,
        against_largest(peers),
        against_largest(kin),
        ((peers * area[:, None]).sum(2) + 1e-5).log() / 2 + 1.5,
        interest * 4 - 2,
        pool_interest(scene, "amax") * 4 - 2,
    ]
    return torch.stack(cues, -1)


def pair_cues(scene: Scene) -> Tensor:
    """(B, N, N, PAIR_CUES): what instance j is to instance i."""
    first, second = scene.boxes[:, :, None], scene.boxes[:, None]
    overlap = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    inside = overlap.clamp(min=0).prod(-1) / ((first[..., 2:] - first[..., :2]).prod(-1) + 1e-5)
    size = (scene.areas + 1e-5).log()
    cues = [
        (scene.classes[:, :, None] == scene.classes[:, None]).float(),
        inside,
        inside.mT,
        overlap.clamp(max=0).norm(dim=-1) * 4,
        (_centres(scene)[:, :, None] - _centres(scene)[:, None]).norm(dim=-1) * 2,
        (size[:, None] - size[:, :, None]) / 4,
    ]
    return torch.stack(cues, -1)


def _centres(scene: Scene) -> Tensor:
    return (scene.boxes[..., :2] + scene.boxes[..., 2:]) / 2
