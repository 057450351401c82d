"""The paper's selector: the Cross-influential Encoder-Decoder Network."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.coco.categories import Category
from ioid.models.layers import box_grid, masked_mean
from ioid.models.selection.base import Selector
from ioid.models.structures import Scene, SceneLabels

CROP = 56
CODE_SIDE = 6


class Ciedn(Selector):
    """Scores every ordered pair of instances. With `width` 64 the layers have their published sizes."""

    def __init__(self, categories: Sequence[Category], width: int, descriptor: int) -> None:
        super().__init__(categories, width, descriptor)
        self.encoders = nn.ModuleList(_encoder(width) for _ in ("classes", "interest"))
        sizes = [18 * width, 9 * width, 9 * width // 2, 72, 18, 9]
        # A layer over a joined pair is the sum of a layer over each half, so it runs per instance and not per pair.
        self.first, self.second = (nn.Linear(2 * width * CODE_SIDE**2, sizes[0]) for _ in range(2))
        hidden = [layer for inputs, outputs in pairwise(sizes) for layer in (nn.ReLU(), nn.Linear(inputs, outputs))]
        self.decoder = nn.Sequential(*hidden, nn.ReLU(), nn.Linear(sizes[-1], 1))
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    def pair_scores(self, scene: Scene) -> Tensor:
        """(B, N, N)"""
        crops = self._crops(scene).flatten(0, 1).split(1, 1)
        codes = torch.cat([encoder(crop) for encoder, crop in zip(self.encoders, crops, strict=True)], 1)
        codes = codes.unflatten(0, scene.classes.shape)
        return self.decoder(self.first(codes)[:, :, None] + self.second(codes)[:, None])[..., 0].float().sigmoid()

    def raw_scores(self, scene: Scene) -> Tensor:
        """The mean over the pairs that an instance belongs to."""
        pairs = self.pair_scores(scene)
        return ((pairs + pairs.mT) * scene.valid[:, None]).sum(2) / (2 * scene.valid.sum(1, keepdim=True).clamp(min=1))

    def losses(self, scene: Scene, labels: SceneLabels) -> dict[str, Tensor]:
        known, truth = scene.valid & ~labels.is_ioi.isnan(), labels.is_ioi.nan_to_num()
        errors = (self.pair_scores(scene) - (truth[:, :, None] + truth[:, None]) / 2).square()
        return {"pairs": masked_mean(errors, known[:, :, None] & known[:, None])}

    def _crops(self, scene: Scene) -> Tensor:
        """(B, N, 2, CROP, CROP) of each box, from the class map and from the interest map."""
        class_map = F.pad(scene.classes + 1, (1, 0)).gather(1, scene.id_map.flatten(1).long()) / self.classes
        maps = torch.stack([class_map.view_as(scene.id_map), scene.interest / 255], 1)
        x, y = box_grid(scene.boxes * 2 - 1, CROP)
        grid = torch.stack(torch.broadcast_tensors(x[:, :, None], y[..., None]), -1).flatten(1, 2)
        crops = F.grid_sample(maps * 2 - 1, grid, "nearest", align_corners=False)
        return crops.unflatten(2, (-1, CROP)).transpose(1, 2)


def _encoder(width: int) -> nn.Sequential:
    channels = [1, 8, width // 2, width]
    layers = [layer for pair in pairwise(channels) for layer in (nn.Conv2d(pair[0], pair[1], 3, 2), nn.ReLU())]
    return nn.Sequential(*layers, nn.Flatten())
