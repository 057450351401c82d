"""Where a photo's instances may be, from DINOv2 alone: single co-salient patches, and clusters of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from torch import Tensor

from ioid.models.layers import resize

MOST_PEAKS = 24
FOREGROUND = 0.45
ACROSS_A_GAP = 0.1
CUTS = (0.25, 0.4, 0.15, 0.55, 0.07)
"""Patches are clustered until they hold together less than each of these, from the likeliest cut to the least."""
MOST_CLUSTERS = 24
"""At each cut."""


@dataclass(frozen=True)
class Maps:
    """One photo, as N = h * w patches."""

    cosaliency: Tensor  # (h, w), about 0 on background and 1 on the shared category
    together: Tensor  # (N, N) from 0 to 1; a row is the response map of a peak at that patch

    @classmethod
    def of(cls, cosaliency: Tensor, together: Tensor) -> Self:
        """Exact copies attend to each other as one instance does. Background between them tells them apart."""
        foreground = ndimage.binary_dilation(cosaliency.numpy() > FOREGROUND, np.ones((2, 2)))
        islands, _ = ndimage.label(foreground, np.ones((3, 3)))
        nearest = ndimage.distance_transform_edt(~foreground, return_distances=False, return_indices=True)
        owners = torch.from_numpy(islands[tuple(nearest)]).flatten()
        return cls(cosaliency, together * torch.where(owners[:, None] == owners, 1, ACROSS_A_GAP))

    @property
    def saliency(self) -> Tensor:
        """The co-saliency, from 0 to 1."""
        return (8 * (self.cosaliency - 0.5)).sigmoid()

    def responses(self, weights: Tensor) -> Tensor:
        """The mean response map of each of (K, h, w) weighted sets of patches."""
        return (F.normalize(weights.flatten(1), p=1) @ self.together).view_as(weights)


def peaks(maps: Maps) -> Tensor:
    """(K, 2) x and y from 0 to 1. Each is the highest patch once the earlier peaks' responses are taken away."""
    height, width = maps.cosaliency.shape
    left = (5 * (maps.cosaliency - 0.35)).sigmoid() * (maps.cosaliency > 0.25)
    found: list[tuple[float, float]] = []
    while len(found) < MOST_PEAKS:
        index = int((left * (F.avg_pool2d(left[None], 3, 1, 1)[0] + 0.5)).argmax())
        row, column = divmod(index, width)
        if found and left[row, column] < 0.15:
            break
        found.append(((column + 0.5) / width, (row + 0.5) / height))
        left *= 1 - 0.75 * maps.together[index].view_as(left)
        left[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = 0
    return torch.tensor(found)


def clusters(maps: Maps, size: tuple[int, ...]) -> Tensor:
    """(K, *size) bool masks. At each cut, a foreground pixel goes to the cluster that it responds to most."""
    inside = torch.nonzero(maps.cosaliency.flatten() > FOREGROUND)[:, 0]
    if len(inside) < 2:
        return torch.zeros(0, *size, dtype=torch.bool)
    tree = linkage(squareform(1 - maps.together[inside][:, inside].double().numpy(), checks=False), "average")
    foreground = resize(maps.cosaliency[None, None], size)[0] > FOREGROUND
    found = []
    for cut in CUTS:
        labels = torch.from_numpy(fcluster(tree, 1 - cut, "distance")).long() - 1
        weights = torch.zeros(int(labels.max()) + 1, len(maps.together))
        weights[labels, inside] = maps.saliency.flatten()[inside]
        weights = weights[weights.sum(1).argsort(descending=True, stable=True)[:MOST_CLUSTERS]]
        responses = resize(maps.responses(weights.view(-1, *maps.cosaliency.shape))[None], size)[0]
        found.append(foreground & (responses == responses.amax(0)) & (responses > cut / 2))
    return torch.stack([tidy(mask) for mask in torch.cat(found)])


def tidy(mask: Tensor) -> Tensor:
    """A bool mask without its islands of under a tenth of its largest piece."""
    labels, _ = ndimage.label(mask.numpy())
    areas = np.bincount(labels.ravel())
    areas[0] = 0
    return torch.from_numpy((areas > 0.1 * areas.max())[labels])
