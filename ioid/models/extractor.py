"""What every instance extractor offers to the rest of the network."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from ioid.coco.categories import Category
from ioid.models.config import FusionConfig
from ioid.models.structures import Features, Proposals, Target


class Extractor(nn.Module, ABC):
    """Pretrained weights that never change live under `frozen`, and are left out of checkpoints and model files."""

    levels: dict[str, int]
    """The feature maps for the interest network, shallowest first, and their channels. The last describes instances."""
    parts: dict[str, list[nn.Module]]
    """The trainable modules, grouped under the names that a training phase uses."""

    def __init__(self, categories: Sequence[Category]) -> None:
        super().__init__()
        self.classes = len(categories)
        self.things = sum(category.isthing for category in categories)

    @abstractmethod
    def encode(self, images: Tensor) -> Features:
        """The backbone pass over (B, 3, H, W) uint8 RGB, whose sides are multiples of 32."""

    @abstractmethod
    def propose(self, features: Features, size: tuple[int, ...], config: FusionConfig) -> tuple[Proposals, Tensor]:
        """Proposals, and the (B, classes, h, w) probabilities of the semantic map."""

    def initialise(self) -> None:
        """Load any pretrained weights that training starts from and then changes."""

    def cast(self, dtype: torch.dtype, device: torch.device) -> None:
        """Store frozen layers in `dtype`, which is faster than casting them on each call."""

    def compile_backbone(self) -> None:
        """Only `encode` is compiled: the shapes of what follows depend on what a photo holds."""
        self.encode = torch.compile(self.encode)  # type: ignore[method-assign]

    def losses(self, features: Features, targets: Sequence[Target], parts: Collection[str]) -> dict[str, Tensor]:
        """The losses that train `parts`."""
        return {}
