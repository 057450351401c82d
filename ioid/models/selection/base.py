"""What every selector offers, and the calibration that they share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.coco.categories import Category
from ioid.models.layers import masked_mean
from ioid.models.structures import Scene, SceneLabels

CALIBRATION_PRIOR = 2.0
"""Pulls the calibration towards none, which matters where validation has few instances of a kind."""


class Selector(nn.Module, ABC):
    calibration: Tensor

    def __init__(self, categories: Sequence[Category], width: int, descriptor: int) -> None:
        super().__init__()
        self.classes = len(categories)
        self.things = sum(category.isthing for category in categories)
        # The slope and offset of the logit, for things and for stuff.
        self.register_buffer("calibration", torch.tensor([[1.0, 0.0], [1.0, 0.0]]))

    @abstractmethod
    def raw_scores(self, scene: Scene) -> Tensor:
        """(B, N) from 0 to 1, before calibration."""

    def forward(self, scene: Scene) -> Tensor:
        if not scene.classes.numel():
            return scene.scores
        return self._calibrated(self.raw_scores(scene), scene.classes, self.calibration).sigmoid() * scene.valid

    def losses(self, scene: Scene, labels: SceneLabels) -> dict[str, Tensor]:
        return {"selected": entropy(self.raw_scores(scene).logit(1e-6), labels.is_ioi, scene.valid)}

    def calibrate(self, raw_scores: Tensor, classes: Tensor, is_ioi: Tensor) -> None:
        """Platt scaling on held-out instances, given as flat tensors."""
        identity = self.calibration.new_tensor([1.0, 0.0]).expand(2, 2)
        fitted = identity.clone().requires_grad_()
        optimiser = torch.optim.LBFGS([fitted], max_iter=100, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            optimiser.zero_grad()
            logits = self._calibrated(raw_scores, classes, fitted)
            loss = F.binary_cross_entropy_with_logits(logits, is_ioi, reduction="sum")
            loss = loss + CALIBRATION_PRIOR * (fitted - identity).square().sum()
            loss.backward()
            return loss

        optimiser.step(objective)
        self.calibration.copy_(fitted.detach())

    def _calibrated(self, raw_scores: Tensor, classes: Tensor, calibration: Tensor) -> Tensor:
        slope, offset = calibration[(classes >= self.things).long()].unbind(-1)
        return raw_scores.logit(1e-6) * slope + offset


def entropy(logits: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Binary cross-entropy over the valid instances whose truth is not NaN."""
    losses = F.binary_cross_entropy_with_logits(logits, truth.nan_to_num().expand_as(logits), reduction="none")
    return masked_mean(losses, (valid & ~truth.isnan()).expand_as(logits))
