"""Baselines. Each makes one map of a photo, and takes the connected regions above a level as its instances."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from pycocotools import mask as coco_mask
from scipy import ndimage
from torch import Tensor

from ioid import images
from ioid.coco import masks
from ioid.coseg import proposals, ranking
from ioid.coseg.files import rectangle
from ioid.coseg.metrics import Scored
from ioid.coseg.passes import each
from ioid.coseg.vgg import BLOCKS, SIDE, Vgg
from ioid.models.layers import resize
from ioid.predictor import Input
from ioid.saliency import saliency

DFF_QUANTILE = 0.75
LEAST_AREA = 0.002
"""As a share of the photo."""


def ddt(photos: Sequence[Input], *, network: Vgg) -> list[Scored]:
    """Deep descriptor transforming (Wei et al. 2017): the positive side of the group's first principal component."""
    features = _describe(network, photos)
    mean = torch.stack([cells.float().mean((0, 1)) for cells in features]).mean(0)
    direction = leading_direction(features, mean)
    return [regions((cells - mean) @ direction, 0, photo) for cells, photo in zip(features, photos, strict=True)]


def dff(photos: Sequence[Input], *, network: Vgg) -> list[Scored]:
    """Deep feature factorisation (Collins et al. 2018) with one factor, which the leading singular vector solves."""
    features = _describe(network, photos)
    direction = leading_direction(features, torch.zeros(()))
    maps = [cells.float() @ direction for cells in features]
    level = float(np.quantile(torch.stack(maps).numpy(), DFF_QUANTILE))
    return [regions(values, level, photo) for values, photo in zip(maps, photos, strict=True)]


def salient(photos: Sequence[Input]) -> list[Scored]:
    """DeepCO3's saliency prior alone, which sees one photo at a time."""

    def find(photo: Input) -> Scored:
        values = torch.from_numpy(saliency(images.resize(photo.decode(), (SIDE, SIDE))))
        return regions(values, float(values.mean()), photo)

    return each(find, photos, "Segmenting")


def localise(photos: Sequence[Input], *, method: Callable[[Sequence[Input]], list[Scored]]) -> list[Scored]:
    """`method` as co-localisation, which DDT and DFF were published for: one box a photo, around its largest region.

    The mask is the proposal that fits that box best, from the same proposals that DeepCO3 ranks.
    """

    def fit(task: tuple[Input, Scored]) -> Scored:
        if not task[1]:
            return []
        photo, (region, score) = task[0].decode(), max(task[1], key=lambda entry: masks.area(entry[0]))
        candidates = proposals.hierarchical(photo)
        height, width = candidates[0]["size"]
        box = np.array(masks.bbox(region)) * np.tile([width / photo.width, height / photo.height], 2)
        filled = masks.iou(candidates, [rectangle(box, (width, height))])[:, 0]
        framed = coco_mask.iou([masks.bbox(rle) for rle in candidates], [box.tolist()], [0])[:, 0]
        return ranking.at_size([(candidates[(filled * framed).argmax()], score)], photo.size)

    return each(fit, list(zip(photos, method(photos), strict=True)), "Proposing")


def leading_direction(features: Sequence[Tensor], centre: Tensor) -> Tensor:
    """The axis of most spread about `centre`, of (h, w, C) maps. It points to where the network fires most."""
    scatter = sum(rows.T @ rows for rows in ((cells.float() - centre).flatten(0, 1) for cells in features))
    direction = torch.linalg.eigh(scatter)[1][:, -1]
    return direction if direction.sum() >= 0 else -direction


def regions(values: Tensor, level: float, photo: Input) -> Scored:
    """A region's score is how far its values exceed `level`, summed, so the large and sure come first."""
    excess = resize(values[None, None], (SIDE, SIDE))[0, 0].numpy() - level
    labels, _ = ndimage.label(excess > 0)
    ids = [id for id, area in enumerate(np.bincount(labels.ravel())) if id and area >= LEAST_AREA * labels.size]
    scores = np.bincount(labels.ravel(), excess.ravel())[ids] / labels.size
    found = zip(masks.encode_segments(labels, ids), scores.tolist(), strict=True)
    return ranking.at_size(sorted(found, key=lambda entry: -entry[1]), photo.decode().size)


def _describe(network: Vgg, photos: Sequence[Input]) -> list[Tensor]:
    """(h, w, C) of the last convolution."""

    def describe(photo: Input) -> Tensor:
        return network(network.pixels(photo.decode()), stop=len(BLOCKS))[0].permute(1, 2, 0).cpu()

    return each(describe, photos, "Describing")
