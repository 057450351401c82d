"""The Cross-influential Network: one backbone pass feeds instance extraction, interest estimation and selection."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from ioid.coco.categories import Category
from ioid.errors import InputError
from ioid.models import precision
from ioid.models.config import CinConfig, ExtractorConfig
from ioid.models.extractor import Extractor
from ioid.models.fusion import fuse, mask_weights
from ioid.models.interest import build_interest
from ioid.models.layers import resample, resize
from ioid.models.selection import build_selector
from ioid.models.structures import Features, Panoptic, Scene

GRID = 112
"""The side of a scene's maps."""


def build_extractor(config: ExtractorConfig, categories: Sequence[Category]) -> Extractor:
    # Imported here, since timm and Transformers each take a second, and a model needs only one of them.
    if config.rcnn:
        from ioid.models.rcnn import RcnnExtractor

        return RcnnExtractor(config.rcnn, categories)
    if config.detr:
        from ioid.models.detr import DetrExtractor

        return DetrExtractor(config.detr, categories)
    from ioid.models.panoptic import PanopticExtractor

    assert config.panoptic
    return PanopticExtractor(config.panoptic, categories)


class Cin(nn.Module):
    def __init__(self, config: CinConfig) -> None:
        super().__init__()
        self.config = config
        self.extractor = build_extractor(config.extractor, config.categories)
        *_, (self.described_level, descriptor) = self.extractor.levels.items()
        if config.interest:
            self.interest = build_interest(config.interest, self.extractor.levels)
        if config.selector:
            self.selector = build_selector(config.selector, config.categories, descriptor)

    def place(self, device: torch.device) -> Self:
        """Move to `device`, with the frozen layers in the precision that it computes in."""
        self.extractor.cast(precision.compute_dtype(device), device)
        return self.to(device)

    def forward(self, images: Tensor) -> tuple[Tensor, Scene, Tensor]:
        """From (B, 3, H, W) uint8 RGB: the id map, the scene, and each instance's (B, N) interest."""
        id_map, scene = self.describe(self.encode(images), images.shape[-2:])
        return id_map, scene, self.selector(scene)

    def encode(self, images: Tensor) -> Features:
        with precision.mixed(images.device):
            return self.extractor.encode(images)

    def describe(self, features: Features, size: tuple[int, ...]) -> tuple[Tensor, Scene]:
        """Everything before selection. The id map is finer than the scene's: `size` over the fusion stride."""
        config = self.config.fusion
        assert config
        with precision.mixed(features[self.described_level].device):
            proposals, semantic = self.extractor.propose(features, size, config)
        grid = (size[0] // config.stride, size[1] // config.stride)
        found = fuse(proposals, semantic, self.extractor.things, grid, config.min_stuff_area)
        return found.id_map, self.scene(features, found)

    def scene(self, features: Features, found: Panoptic) -> Scene:
        described = features[self.described_level]
        with precision.mixed(described.device):
            interest = self.interest(features)[-1].float().sigmoid()
        weights = mask_weights(found.id_map, found.classes.shape[1], described.shape[-2:])
        return Scene(
            id_map=resample(found.id_map, (GRID, GRID)),
            interest=scene_map(interest),
            classes=found.classes,
            scores=found.scores,
            boxes=found.boxes,
            areas=found.areas,
            quality=found.quality,
            descriptors=(weights @ described.float().flatten(2).mT).half(),
        )


def scene_map(interest: Tensor) -> Tensor:
    """A scene's uint8 interest map, from (B, 1, h, w) values between 0 and 1."""
    return resize(interest, (GRID, GRID))[:, 0].mul(255).round().to(torch.uint8)


def own_weights(module: nn.Module) -> dict[str, Tensor]:
    """A copy, on the CPU, of all but the frozen pretrained weights."""
    return {
        name: tensor.detach().to("cpu", copy=True).contiguous()
        for name, tensor in module.state_dict().items()
        if ".frozen." not in name
    }


def load_weights(module: nn.Module, weights: Mapping[str, Tensor], *, untrained: str | None = None) -> None:
    """The inverse of `own_weights`. Only the submodule `untrained` may be missing."""
    wanted = {name: t.shape for name, t in module.state_dict().items() if ".frozen." not in name}
    given = {name: tensor.shape for name, tensor in weights.items()}
    wrong = [name for name, _ in wanted.items() ^ given.items() if name.partition(".")[0] != untrained]
    if wrong:
        raise InputError(f"the weights do not fit the architecture, starting with {min(wrong)}")
    module.load_state_dict(weights, strict=False)
