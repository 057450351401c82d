"""Simpler selectors to compare with: the paper's Binary and RNN (section 5.2), and a logistic model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ioid.coco.categories import Category
from ioid.models.selection.base import Selector
from ioid.models.selection.cues import INSTANCE_CUES, instance_cues, pool_interest
from ioid.models.structures import Scene

TOP_SHARE = 0.25


class Binary(Selector):
    """The share of an instance that lies in the most interesting quarter of the pixels. It learns nothing."""

    def raw_scores(self, scene: Scene) -> Tensor:
        order = scene.interest.flatten(1).argsort(dim=1, descending=True, stable=True)
        return pool_interest(scene, "mean", (order.argsort(1) < TOP_SHARE * order.shape[1]).float())


class Logistic(Selector):
    """Linear in the set selector's cues, with an offset for each category."""

    def __init__(self, categories: Sequence[Category], width: int, descriptor: int) -> None:
        super().__init__(categories, width, descriptor)
        self.weights = nn.Linear(INSTANCE_CUES, 1)
        self.prior = nn.Embedding.from_pretrained(torch.zeros(self.classes, 1), freeze=False)

    def raw_scores(self, scene: Scene) -> Tensor:
        return (self.weights(instance_cues(scene, self.things)) + self.prior(scene.classes))[..., 0].sigmoid()


class Recurrent(Selector):
    """An LSTM over the category and peak interest of each instance, most interesting first."""

    def __init__(self, categories: Sequence[Category], width: int, descriptor: int) -> None:
        super().__init__(categories, width, descriptor)
        self.category = nn.Embedding(self.classes, width)
        self.peak = nn.Linear(1, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.output = nn.Linear(width, 1)
        nn.init.normal_(self.category.weight, std=0.02)

    def raw_scores(self, scene: Scene) -> Tensor:
        peak = pool_interest(scene, "amax")
        order = peak.masked_fill(~scene.valid, -1).argsort(dim=1, descending=True, stable=True)
        steps = self.category(scene.classes) + self.peak(peak[..., None] * 4 - 2)
        scores = self.output(self.lstm(steps.take_along_dim(order[..., None], 1))[0])[..., 0].sigmoid()
        return scores.gather(1, order.argsort(1))
