"""What a group's photos share: one direction in DINOv2's feature space, and each patch's place along it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.coseg.dino import Description, products

REFERENCES = 15
"""A photo is compared with at most this many others, so that time grows linearly with the group."""
ROUNDS = 2
RIDGE = 30.0
"""In mean variances. Less would let the direction fit the faults of the seeds."""
PRESENT = 0.68
"""A photo holds the category if its evidence reaches this share of the median photo's."""
BEST_PATCHES = 4


def cosaliency(group: Sequence[Description]) -> list[Tensor | None]:
    """(N,) for each photo, about 0 on background and 1 on the shared category. None for a photo without it.

    The direction is a linear discriminant, fitted to seeds and then to its own result. Until the last round a photo
    is judged by the other photos alone, so that what only it shows is never learnt, however salient.
    """
    discriminant = _Discriminant(group)
    labels = [(4 * (seed - 1.3)).sigmoid() for seed in _seeds(group)]
    for _ in range(ROUNDS):
        maps = discriminant.fit(labels, own=False)
        labels = [(10 * (values - 0.7)).sigmoid() for values in maps]
    present = _present(group, maps)
    maps = discriminant.fit([label * shown for label, shown in zip(labels, present, strict=True)], own=True)
    return [
        (values + _neighbours(photo) @ values) / 2 if shown else None
        for photo, values, shown in zip(group, maps, present, strict=True)
    ]


class _Discriminant:
    def __init__(self, group: Sequence[Description]) -> None:
        self.patches = [photo.patches for photo in group]
        self.mean = torch.stack([patches.float().mean(0) for patches in self.patches]).mean(0)
        covariance = torch.zeros(len(self.mean), len(self.mean))
        for patches in self.patches:
            centred = (patches - self.mean).T
            covariance += products(centred, centred) / (len(patches) * len(group))
        ridge = RIDGE * covariance.diag().mean() + 1e-6
        self.whitening = torch.linalg.inv(covariance + ridge * torch.eye(len(covariance)))

    def fit(self, labels: Sequence[Tensor], *, own: bool) -> list[Tensor]:
        # The root gives a photo with a large instance more say than one with a speck, but not all of it.
        votes = torch.stack(
            [
                label @ (patches - self.mean) / (label.sum() * len(label) + 1e-6).sqrt()
                for patches, label in zip(self.patches, labels, strict=True)
            ]
        )
        directions = (votes.sum(0) - (not own) * votes) @ self.whitening
        maps = [(patches - self.mean) @ direction for patches, direction in zip(self.patches, directions, strict=True)]
        values, weights = torch.cat(maps), torch.cat(list(labels))
        high, low = (values @ side / (side.sum() + 1e-6) for side in (weights, 1 - weights))
        return [(values - low) / (high - low).abs().clamp(min=1e-9) for values in maps]


def _present(group: Sequence[Description], maps: Sequence[Tensor]) -> Tensor:
    """The evidence is how far a photo's best patches lie along the direction, and how like the others' they are."""
    best = torch.stack([values.topk(BEST_PATCHES)[0].mean() for values in maps]).clamp(min=1e-6)
    weights = [(10 * (values / top - 0.7)).sigmoid() for values, top in zip(maps, best, strict=True)]
    looks = F.normalize(torch.stack([w @ photo.patches.float() for w, photo in zip(weights, group, strict=True)]))
    evidence = (best * F.cosine_similarity(looks, looks.sum(0) - looks).clamp(min=0)).sqrt()
    return evidence > PRESENT * evidence.quantile(0.5)


def _seeds(group: Sequence[Description]) -> list[Tensor]:
    """A first guess, in standard deviations: patches like those that stand out in the other photos, off the border."""
    prominent, border = zip(*map(_priors, group), strict=True)
    summaries = torch.stack([photo.summary for photo in group]).sum(0)
    count = min(REFERENCES, len(group) - 1)
    seeds = []
    for index, photo in enumerate(group):
        foreground, background = torch.zeros(2, len(photo.patches))
        for step in range(count):
            other = (index + 1 + step * (len(group) - 1) // count) % len(group)
            likeness = products(group[other].patches, photo.patches)
            foreground += likeness[prominent[other] >= prominent[other].quantile(0.6)].amax(0)
            background += likeness[prominent[other] <= prominent[other].median()].amax(0)
        named = photo.patches.float() @ (summaries - photo.summary)
        shared = 2 * _standard(foreground - background) + _standard(foreground) + _standard(named) / 2
        seeds.append(_standard(shared - border[index] / 2))
    return seeds


def _priors(photo: Description) -> tuple[Tensor, Tensor]:
    """How much each patch's kind draws the class token's attention, and how much of its kind lies on the border."""
    neighbours, border = _neighbours(photo), torch.ones(photo.grid)
    border[1:-1, 1:-1] = 0
    return neighbours @ photo.attention, _standard(neighbours @ border.flatten())


def _neighbours(photo: Description) -> Tensor:
    """(N, N) weights that average a map over the patches that look alike."""
    return (10 * products(photo.patches, photo.patches)).softmax(1)


def _standard(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std(correction=0).clamp(min=1e-6)
