"""How likely a proposal is to be one whole instance of the shared category: six cues, and a logistic sum of them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.coseg import ranking
from ioid.coseg.peaks import Maps


class CueWeights(NamedTuple):
    """Fitted on the development groups. No cue knows of a category."""

    completeness: float
    """The share of the proposal's own response map that it covers. A part leaves much of it outside."""
    consensus: float
    """The log of the share of overlapping proposals that are nearly this one."""
    cosaliency: float
    typicality: float
    """The cosine of its mean feature with that of the photo's foreground: a whole instance has every part."""
    share: float
    """The log of its share of the foreground. It takes back the typicality that size alone gives."""
    sameness: float
    """The length of its mean feature, which is greatest where all its patches show one part."""
    offset: float


FOR_SAM = CueWeights(9.1, 1.5, 2.6, 7.1, -1.7, -7.1, -8.3)
FOR_CLUSTERS = CueWeights(6.2, 1.0, 3.3, 3.7, -0.6, -3.9, -7.8)


def score(maps: Maps, patches: Tensor, proposals: Tensor, weights: CueWeights) -> Tensor:
    """(P,) from 0 to 1, for a photo's (N, C) `patches` and (P, H, W) bool `proposals` of any size."""
    return (measure(maps, patches, proposals) @ torch.tensor(weights)).sigmoid()


def measure(maps: Maps, patches: Tensor, proposals: Tensor) -> Tensor:
    """(P, 7), in the order of `CueWeights`."""
    saliency, patches = maps.saliency, patches.float()
    cells = F.adaptive_avg_pool2d(proposals.float(), (saliency.shape[0], saliency.shape[1]))
    responses = maps.responses(cells**2 * (saliency + 0.05))
    response = (responses * saliency).sum((1, 2)).clamp(min=1e-12)
    foreground = cells.sum((1, 2)) - ranking.background(saliency, cells)
    means = F.normalize(cells.flatten(1), p=1)
    looks = means @ patches
    cues = [
        ranking.covered(responses, saliency, cells).diagonal() / response,
        _consensus(proposals).log(),
        means @ maps.cosaliency.flatten(),
        F.cosine_similarity(looks, saliency.flatten() @ patches),
        (foreground / saliency.sum() + 0.02).log(),
        looks.norm(dim=1),
        torch.ones(len(cells)),
    ]
    return torch.stack(cues, 1)


def _consensus(proposals: Tensor) -> Tensor:
    pixels = proposals.flatten(1).float()
    # The 1 lets an empty proposal overlap itself.
    shared = pixels @ pixels.T + torch.eye(len(pixels))
    areas = shared.diagonal()
    iou, within = shared / (areas[:, None] + areas - shared), shared / torch.minimum(areas[:, None], areas)
    return (iou**4).sum(1) / within.sum(1)
