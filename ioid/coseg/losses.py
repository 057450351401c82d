"""DeepCO3's correlation, co-peak search and three losses (Hsu, Lin and Chuang, CVPR 2019).

Features are (C, h, w), a co-saliency map is (h, w) from 0 to 1, and a correlation is (h, w, h, w).
"""

import torch
import torch.nn.functional as F
from torch import Tensor

COPEAK_WEIGHT = 0.5
AFFINITY_WEIGHT = 0.1
ALPHA = 4.0


def correlate(first: Tensor, second: Tensor) -> Tensor:
    """The cosine of each cell of one photo with each cell of another."""
    return torch.einsum("cij,ckl->ijkl", F.normalize(first, dim=0), F.normalize(second, dim=0))


def copeaks(correlation: Tensor) -> Tensor:
    """Whether each entry is the maximum of its 3 x 3 x 3 x 3 window, and reaches the median."""
    highest = correlation.detach()
    for _ in range(2):
        highest = F.max_pool2d(highest, 3, 1, 1).permute(2, 3, 0, 1)
    return (correlation == highest) & (correlation >= correlation.median())


def copeak_loss(correlation: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """-log sigmoid of the mean co-peak. The slides omit the sigmoid, which the published loss weights assume."""
    weighted = first[..., None, None] * second * correlation
    return -F.logsigmoid(weighted[copeaks(weighted)].mean())


def affinity_loss(correlation: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Salient cells should look alike, and cells that look alike should be equally salient."""
    first = first[..., None, None]
    return (first * second * (1 - correlation) + ALPHA * (first - second) ** 2 * correlation).mean()


def saliency_loss(predicted: Tensor, prior: Tensor) -> Tensor:
    """Squared error, in which the pixels above the prior's mean weigh as much in all as those below."""
    salient = prior > prior.mean()
    share = salient.float().mean()
    return (torch.where(salient, 1 - share, share) * (predicted - prior) ** 2).mean()


def pair_loss(features: Tensor, logits: Tensor, priors: Tensor) -> Tensor:
    """The objective for two photos: (2, C, h, w) features, (2, h, w) head outputs and (2, H, W) saliency priors."""
    maps = logits.sigmoid()
    between = correlate(features[0], features[1])
    affinity = affinity_loss(between, maps[0], maps[1])
    affinity += sum(affinity_loss(correlate(f, f), s, s) for f, s in zip(features, maps, strict=True))
    enlarged = F.interpolate(logits[None], priors.shape[1:], mode="bilinear")[0].sigmoid()
    saliency = sum(map(saliency_loss, enlarged, priors))
    return COPEAK_WEIGHT * copeak_loss(between, maps[0], maps[1]) + AFFINITY_WEIGHT * affinity + saliency
