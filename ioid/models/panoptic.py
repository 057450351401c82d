"""The `panoptic` extractor: a frozen Transformers model that gives a class and a mask per query."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoModelForUniversalSegmentation

from ioid.coco.categories import Category
from ioid.models import hub, precision
from ioid.models.config import FusionConfig, PanopticConfig
from ioid.models.extractor import Extractor
from ioid.models.label_ids import label_matrix
from ioid.models.layers import normalise, resize
from ioid.models.structures import Features, Proposals

PROBE_SIDE = 64


class PanopticExtractor(Extractor):
    """For EoMT, Mask2Former, MaskFormer and DETR's panoptic variant. Its one feature map is the model's last."""

    known: Tensor

    def __init__(self, config: PanopticConfig, categories: Sequence[Category]) -> None:
        super().__init__(categories)
        self.frozen = hub.load_frozen(AutoModelForUniversalSegmentation, config.weights)
        known = label_matrix(self.frozen.config.id2label, categories, config.weights)
        self.register_buffer("known", known, persistent=False)
        probe = self.encode(torch.zeros(1, 3, PROBE_SIDE, PROBE_SIDE, dtype=torch.uint8))
        self.levels = {"pixels": probe["pixels"].shape[1]}
        self.parts = {}

    @torch.no_grad()
    def encode(self, images: Tensor) -> Features:
        if grid := getattr(self.frozen, "grid_size", None):
            return self._encode_square(normalise(images), grid)
        output = self.frozen(normalise(images))
        if "pred_masks" in output:
            grid = [side // 32 for side in images.shape[-2:]]
            pixels = output.encoder_last_hidden_state.mT.unflatten(2, grid)
            return {"pixels": pixels, "labels": output.logits, "masks": output.pred_masks}
        pixels = resize(output.pixel_decoder_last_hidden_state, tuple(side // 16 for side in images.shape[-2:]))
        return {"pixels": pixels, "labels": output.class_queries_logits, "masks": output.masks_queries_logits}

    def propose(self, features: Features, size: tuple[int, ...], config: FusionConfig) -> tuple[Proposals, Tensor]:
        with precision.exact(self.known.device):
            labels = features["labels"].float().softmax(-1)[..., :-1] @ self.known
            masks = features["masks"].float().sigmoid()
            semantic = torch.einsum("bqc,bqhw->bchw", labels, resize(masks, (size[0] // 8, size[1] // 8)))
        scores, classes = labels.max(-1)
        scores = scores * ((scores >= config.min_score) & (classes < self.things))
        scores, slots = scores.topk(int((scores > 0).sum(1).max().clamp(1, config.max_proposals)))
        frames = torch.tensor([0.0, 0, 1, 1], device=scores.device).expand(*slots.shape, 4)
        proposals = Proposals(classes.gather(1, slots), scores, frames, masks.take_along_dim(slots[..., None, None], 1))
        return proposals, semantic / semantic.sum(1, keepdim=True).clamp(min=1)

    def _encode_square(self, pixels: Tensor, grid: tuple[int, int]) -> Features:
        """A plain ViT takes one size. It was trained on photos that were fitted into it and padded with black."""
        side = self.frozen.config.image_size
        shares = [length / max(pixels.shape[-2:]) for length in pixels.shape[-2:]]
        height, width = (max(1, round(share * side)) for share in shares)
        square = normalise(pixels.new_zeros(len(pixels), 3, side, side))
        square[..., :height, :width] = F.interpolate(pixels, (height, width), mode="bilinear", antialias=True)
        output = self.frozen(square)

        def unpad(maps: Tensor) -> Tensor:
            rows, columns = (max(1, round(share * n)) for share, n in zip(shares, maps.shape[-2:], strict=True))
            return maps[..., :rows, :columns]

        patches = output.last_hidden_state[:, -grid[0] * grid[1] :].mT.unflatten(2, grid)
        return {
            "pixels": unpad(patches),
            "labels": output.class_queries_logits,
            "masks": unpad(output.masks_queries_logits),
        }
