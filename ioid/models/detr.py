"""The `detr` extractor: boxes from a frozen DETR, with a trained mask head and stuff head."""

from collections.abc import Collection, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_iou

from ioid.coco.categories import Category
from ioid.models import precision
from ioid.models.config import DetrConfig, FusionConfig
from ioid.models.detr_encoder import DetrEncoder
from ioid.models.extractor import Extractor
from ioid.models.label_ids import label_matrix
from ioid.models.layers import crop, masked_mean
from ioid.models.mask_head import SIDE, MaskHead, frame
from ioid.models.structures import Features, Proposals, Target
from ioid.models.stuff_head import StuffHead

MATCH_IOU = 0.5
BOX_JITTER = 0.04


class DetrExtractor(Extractor):
    known: Tensor

    def __init__(self, config: DetrConfig, categories: Sequence[Category]) -> None:
        super().__init__(categories)
        self.frozen = DetrEncoder(config.detector, config.describer, config.describer_scale)
        self.levels = self.frozen.channels
        self.regions = config.regions
        known = label_matrix(self.frozen.id2label, categories[: self.things], config.detector)
        self.register_buffer("known", known, persistent=False)
        self.mask_head = MaskHead(self.levels, self.things, config.width)
        self.stuff_head = StuffHead(self.levels, self.things, self.classes)
        self.parts = {"things": [self.mask_head], "stuff": [self.stuff_head]}

    def cast(self, dtype: torch.dtype, device: torch.device) -> None:
        self.frozen.cast(dtype, device)

    def encode(self, images: Tensor) -> Features:
        return self.frozen(images)

    def propose(self, features: Features, size: tuple[int, ...], config: FusionConfig) -> tuple[Proposals, Tensor]:
        scores, classes = self._class_scores(features).max(-1)
        count = int((scores >= config.min_score).sum(1).max().clamp(1, config.max_proposals))
        scores, slots = scores.topk(count)
        classes, boxes = classes.gather(1, slots), features["boxes"].take_along_dim(slots[..., None], 1)
        masks = self.mask_head(features, slots, classes, boxes).sigmoid()
        proposals = Proposals(classes, scores * (scores >= config.min_score), frame(boxes), masks)
        return proposals, self.stuff_head(features)

    def losses(self, features: Features, targets: Sequence[Target], parts: Collection[str]) -> dict[str, Tensor]:
        losses = self._mask_losses(features, targets) if "things" in parts else {}
        return losses | (self.stuff_head.losses(features, targets) if "stuff" in parts else {})

    def _class_scores(self, features: Features) -> Tensor:
        with precision.exact(self.known.device):
            return features["labels"] @ self.known

    def _mask_losses(self, features: Features, targets: Sequence[Target]) -> dict[str, Tensor]:
        pairs = zip(self._class_scores(features), features["boxes"], targets, strict=True)
        matches = [self._match(scores, boxes, target) for scores, boxes, target in pairs]
        slots, segments, classes, real = (
            torch.nn.utils.rnn.pad_sequence(list(column), batch_first=True) for column in zip(*matches, strict=True)
        )
        boxes = features["boxes"].take_along_dim(slots[..., None], 1)
        if self.training:
            boxes = boxes + torch.randn_like(boxes) * BOX_JITTER * (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
        logits = self.mask_head(features, slots, classes, boxes)
        with precision.exact(logits.device):
            own = torch.stack([t.id_map == ids[:, None, None] + 1 for t, ids in zip(targets, segments, strict=True)])
            truth = crop(own.flatten(0, 1)[:, None].float(), frame(boxes).flatten(0, 1)[:, None], SIDE).view_as(logits)
            entropy = F.binary_cross_entropy_with_logits(logits, truth.clamp(0, 1), reduction="none").mean((2, 3))
            masks = logits.sigmoid()
            dice = 1 - (2 * (masks * truth).sum((2, 3)) + 1) / ((masks + truth).sum((2, 3)) + 1)
        # The square root lets a crowded photo count for more than a plain one, but not in proportion.
        weight = real.sum(1).float().mean().div(4).sqrt()
        return {"mask": masked_mean(entropy, real) * weight, "dice": masked_mean(dice, real) * weight}

    def _match(self, scores: Tensor, boxes: Tensor, target: Target) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Up to `regions` true things that the detector found: its query, the segment, the class, and true."""
        [things] = torch.nonzero((target.classes < self.things) & ~target.crowd, as_tuple=True)
        overlap = box_iou(target.boxes[things], boxes).nan_to_num()
        fit, slots = (overlap * (overlap > MATCH_IOU) * scores[:, target.classes[things]].T.sqrt()).max(1)
        # Large things and those of interest are drawn most often.
        sides = (target.boxes[things, 2:] - target.boxes[things, :2]).prod(1).sqrt()
        priority = (fit > 0.1) * sides * (1 + 2 * target.is_ioi[things])
        if self.training:
            priority = priority * torch.rand_like(priority)
        drawn = priority.topk(min(self.regions, int((priority > 0).sum()))).indices
        if not len(drawn):
            nothing = slots.new_zeros(1)
            return nothing, nothing, nothing, nothing.bool()
        return slots[drawn], things[drawn], target.classes[things[drawn]], torch.ones_like(drawn, dtype=torch.bool)
