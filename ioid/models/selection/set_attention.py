"""Our selector: attention over the set of a scene's instances."""

from bisect import bisect
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.coco.categories import COCO_CATEGORIES, Category
from ioid.models.selection.base import Selector, entropy
from ioid.models.selection.cues import INSTANCE_CUES, PAIR_CUES, instance_cues, pair_cues
from ioid.models.structures import Scene, SceneLabels

MEMBERS = 4
LAYERS = 2
HEADS = 4
DROPOUT = 0.2
CATEGORY_DROPOUT = 0.4
SUPERCATEGORY_STARTS = (1, 2, 10, 16, 27, 34, 44, 52, 62, 72, 78, 84, 91)
"""COCO numbers its things by supercategory: person, vehicle, outdoor, animal and so on. All stuff follows."""


class Block(nn.Module):
    """Self-attention that is biased by how each pair lies."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.bias = nn.Linear(PAIR_CUES, HEADS)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.Dropout(DROPOUT))
        self.refine = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.Dropout(DROPOUT),
        )

    def forward(self, x: Tensor, pairs: Tensor, valid: Tensor) -> Tensor:
        queries, keys, values = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = (3 * self.bias(pairs)).permute(0, 3, 1, 2).masked_fill(~valid[:, None, None], -1e4)
        x = x + self.mix(F.scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2).flatten(2))
        return x + self.refine(x)


class Member(nn.Module):
    """Three logits an instance: it is correct; it is mentioned; the share of captions that mention it."""

    groups: Tensor

    def __init__(self, categories: Sequence[Category], width: int, descriptor: int) -> None:
        super().__init__()
        groups = [bisect(SUPERCATEGORY_STARTS, c.id) if c in COCO_CATEGORIES else 0 for c in categories]
        self.register_buffer("groups", torch.tensor(groups), persistent=False)
        self.cues = nn.Linear(INSTANCE_CUES, width)
        self.category = nn.Embedding(len(categories), width)
        self.supercategory = nn.Embedding(len(SUPERCATEGORY_STARTS) + 1, width)
        self.appearance = nn.Sequential(nn.Dropout(0.5), nn.Linear(descriptor, width, bias=False))
        self.blocks = nn.ModuleList(Block(width) for _ in range(LAYERS))
        self.output = nn.Linear(width, 3)
        for embedding in (self.category, self.supercategory):
            nn.init.normal_(embedding.weight, std=0.02)

    def forward(self, scene: Scene, cues: Tensor, pairs: Tensor) -> Tensor:
        # Most categories have few examples, so training often hides one and leaves only its supercategory.
        shown = F.dropout(cues.new_ones(len(cues), len(self.groups)), CATEGORY_DROPOUT, self.training)
        x = self.cues(cues) + self.category(scene.classes) * shown.gather(1, scene.classes)[..., None]
        x = x + 3 * self.supercategory(self.groups[scene.classes])
        x = x + 2 * self.appearance(F.normalize(scene.descriptors.float(), dim=-1))
        for block in self.blocks:
            x = block(x, pairs, scene.valid)
        return self.output(x)


class SetSelector(Selector):
    """A small ensemble. Selecting an instance is right if it is correct and mentioned, and the two are learnt apart:
    a photo without captions still teaches the first, and one without stuff masks the second."""

    def __init__(self, categories: Sequence[Category], width: int, descriptor: int) -> None:
        super().__init__(categories, width, descriptor)
        self.members = nn.ModuleList(Member(categories, width, descriptor) for _ in range(MEMBERS))

    def raw_scores(self, scene: Scene) -> Tensor:
        correct, mentioned, _ = self._logits(scene).sigmoid().mean(0).unbind(-1)
        return correct * mentioned

    def losses(self, scene: Scene, labels: SceneLabels) -> dict[str, Tensor]:
        logits = self._logits(scene).unbind(-1)
        return {
            name: entropy(logit, truth, scene.valid)
            for logit, (name, truth) in zip(logits, labels.pack().items(), strict=True)
        }

    def _logits(self, scene: Scene) -> Tensor:
        cues, pairs = instance_cues(scene, self.things), pair_cues(scene)
        return torch.stack([member(scene, cues, pairs) for member in self.members])
