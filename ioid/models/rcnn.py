"""The paper's extractor (section 4.2): a ResNet and an FPN, with a thing branch and a stuff branch."""

from collections.abc import Collection, Sequence

from torch import Tensor
from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelMaxPool

from ioid.coco.categories import Category
from ioid.models.backbone import ResNet
from ioid.models.config import FusionConfig, RcnnConfig
from ioid.models.extractor import Extractor
from ioid.models.structures import Features, Proposals, Target
from ioid.models.stuff import StuffBranch, class_probabilities, semantic_loss
from ioid.models.things import LEVELS, ThingBranch


class RcnnExtractor(Extractor):
    def __init__(self, config: RcnnConfig, categories: Sequence[Category]) -> None:
        super().__init__(categories)
        self.backbone = ResNet(config.backbone, config.backbone_args, pretrained=config.initial_weights is not None)
        self.initial_weights = config.initial_weights
        self.levels = self.backbone.channels
        self.fpn = FeaturePyramidNetwork([self.levels[name] for name in LEVELS], config.width, LastLevelMaxPool())
        self.thing_branch = ThingBranch(
            self.things,
            width=config.width,
            anchor=config.anchor,
            regions=config.regions,
            mask_cells=config.mask_cells,
        )
        self.stuff_branch = StuffBranch(config.width, config.width // 2, self.classes)
        self.parts = {"base": [self.backbone, self.fpn], "things": [self.thing_branch], "stuff": [self.stuff_branch]}

    def initialise(self) -> None:
        if self.initial_weights:
            self.backbone.load_pretrained(self.initial_weights)

    def encode(self, images: Tensor) -> Features:
        return self.backbone(images)

    def propose(self, features: Features, size: tuple[int, ...], config: FusionConfig) -> tuple[Proposals, Tensor]:
        pyramid = self._pyramid(features)
        proposals = self.thing_branch(pyramid, size, config.min_score, config.max_proposals)
        return proposals, class_probabilities(self._semantic(pyramid))

    def losses(self, features: Features, targets: Sequence[Target], parts: Collection[str]) -> dict[str, Tensor]:
        pyramid = self._pyramid(features)
        losses = self.thing_branch.losses(pyramid, targets) if "things" in parts else {}
        if "stuff" in parts:
            losses["stuff"] = semantic_loss(self._semantic(pyramid), targets)
        return losses

    def _pyramid(self, features: Features) -> Features:
        """Equation 1."""
        return self.fpn({name: features[name] for name in LEVELS})

    def _semantic(self, pyramid: Features) -> Tensor:
        return self.stuff_branch([pyramid[name] for name in LEVELS])
