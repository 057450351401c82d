"""What each stage trains, and on which loss. A task's modules have the names that they have in the `Cin`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import torch
from torch import Tensor, nn

from ioid.errors import InputError
from ioid.models import precision
from ioid.models.cin import Cin, load_weights
from ioid.models.config import CinConfig
from ioid.models.interest import interest_losses
from ioid.models.selection import build_selector
from ioid.models.structures import Features, Scene, SceneLabels, Target

Sample = dict[str, Tensor]
Losses = dict[str, Tensor]


class Task(nn.Module):
    """Called with a micro-batch and the parts in training, it gives named losses."""

    parts: Mapping[str, Sequence[nn.Module]]

    def unfreeze(self, parts: Collection[str]) -> list[nn.Parameter]:
        """Freeze all but `parts`, and give their parameters."""
        if unknown := [part for part in parts if part not in self.parts]:
            raise InputError(f"a phase trains the part {unknown[0]!r}, but there are only {list(self.parts)}")
        self.requires_grad_(False)
        return [p for part in parts for module in self.parts[part] for p in module.requires_grad_().parameters()]


class PixelTask(Task):
    """A sample is a `Target`, with either an "image" or the frozen backbone's "features.*"."""

    def __init__(self, cin: Cin) -> None:
        super().__init__()
        self.extractor = cin.extractor

    def by_shape(self, samples: Sequence[Sample], losses: Callable[[Features, list[Target]], Losses]) -> Losses:
        """Photos of one shape run together, so nothing is padded."""
        groups = defaultdict(list)
        for sample in samples:
            groups[sample["id_map"].shape].append(sample)
        total: Losses = {}
        for group in groups.values():
            with precision.mixed(group[0]["id_map"].device):
                for name, loss in losses(self._features(group), [Target.unpack(sample) for sample in group]).items():
                    total[name] = total.get(name, 0) + loss * len(group) / len(samples)
        return total

    def _features(self, group: Sequence[Sample]) -> Features:
        if "image" in group[0]:
            return self.extractor.encode(torch.stack([sample["image"] for sample in group]).permute(0, 3, 1, 2))
        return stack_features(group)


class ExtractionTask(PixelTask):
    def __init__(self, cin: Cin) -> None:
        super().__init__(cin)
        self.parts = cin.extractor.parts

    def forward(self, samples: Sequence[Sample], parts: Collection[str]) -> Losses:
        return self.by_shape(samples, lambda features, targets: self.extractor.losses(features, targets, parts))


class InterestTask(PixelTask):
    def __init__(self, cin: Cin) -> None:
        super().__init__(cin)
        self.interest = cin.interest
        self.parts = {"interest": [cin.interest]}

    def forward(self, samples: Sequence[Sample], parts: Collection[str]) -> Losses:
        return self.by_shape(samples, lambda features, targets: interest_losses(self.interest(features), targets))


class SelectionTask(Task):
    """A sample is a `Scene` with its "labels.*"."""

    def __init__(self, config: CinConfig, descriptor: int) -> None:
        super().__init__()
        assert config.selector
        self.selector = build_selector(config.selector, config.categories, descriptor)
        self.parts = {"selector": [self.selector]}

    def forward(self, samples: Sequence[Sample], parts: Collection[str]) -> Losses:
        scenes = Scene.stack([Scene.unpack(sample) for sample in samples])
        return self.selector.losses(scenes, SceneLabels.stack([SceneLabels.unpack(s, "labels.") for s in samples]))


def extraction_task(config: CinConfig, device: torch.device) -> Task:
    cin = Cin(config)
    cin.extractor.initialise()
    return ExtractionTask(cin.place(device))


def interest_task(config: CinConfig, weights: Mapping[str, Tensor], device: torch.device) -> Task:
    cin = Cin(config)
    load_weights(cin, weights, untrained="interest")
    return InterestTask(cin.place(device))


def selection_task(config: CinConfig, descriptor: int, device: torch.device) -> Task:
    return SelectionTask(config, descriptor).to(device)


def split_features(features: Features) -> list[Sample]:
    """A batch as samples. Maps are kept with their channels last, which is how convolutions want them back."""
    last = {name: tensor.movedim(1, -1) if tensor.dim() == 4 else tensor for name, tensor in features.items()}
    return [
        {f"features.{name}": tensor.contiguous() for name, tensor in zip(last, row, strict=True)}
        for row in zip(*last.values(), strict=True)
    ]


def stack_features(samples: Sequence[Sample]) -> Features:
    """The inverse of `split_features`."""
    names = [name for name in samples[0] if name.startswith("features.")]
    stacked = {name.removeprefix("features."): torch.stack([sample[name] for sample in samples]) for name in names}
    return {name: tensor.movedim(-1, 1) if tensor.dim() == 4 else tensor for name, tensor in stacked.items()}
