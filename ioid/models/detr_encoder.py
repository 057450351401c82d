"""The frozen half of the `detr` extractor: DETR for boxes and edges, and DINOv2 for what regions are."""

import hashlib
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection, Dinov2Model

from ioid.models import hub, precision
from ioid.models.layers import normalise
from ioid.models.structures import Features

SKETCHES = {"c2": 32, "c3": 96, "c4": 192}
"""The ResNet's maps are cut down to these channels, which makes them small enough to keep for training."""


class DetrEncoder(nn.Module):
    """Gives the ResNet's maps "c2" to "c4", DETR's "memory", "queries", "labels" and "boxes", and "dino"."""

    def __init__(self, detector: str, describer: str, describer_scale: float) -> None:
        super().__init__()
        self.detr = hub.load_frozen(DetrForObjectDetection, detector)
        self.dino = hub.load_frozen(Dinov2Model, describer)
        self.describer_scale = describer_scale
        _fold_batch_norm(self.detr.model.backbone.model)
        self.detr.to(memory_format=torch.channels_last)
        self.id2label = self.detr.config.id2label
        self.sketches = nn.ModuleDict(
            {
                name: _sketch(inputs, outputs)
                for (name, outputs), inputs in zip(
                    SKETCHES.items(), self.detr.model.backbone.intermediate_channel_sizes, strict=False
                )
            }
        )
        self.channels = SKETCHES | {"memory": self.detr.config.d_model, "dino": self.dino.config.hidden_size}

    def cast(self, dtype: torch.dtype, device: torch.device) -> None:
        """Store the heavy layers in `dtype`. The decoder's sums stay float32: boxes need more than eight bits."""
        model = self.detr.model
        products = [layer for layer in model.decoder.modules() if isinstance(layer, nn.Linear)]
        for module in (model.backbone, model.input_projection, model.encoder, self.sketches, self.dino, *products):
            module.to(dtype)
        # The CPU's fused attention does not use its bfloat16 units, and takes three times as long as plain products.
        self.dino.set_attn_implementation("eager" if device.type == "cpu" and dtype == torch.bfloat16 else "sdpa")

    @torch.no_grad()
    def forward(self, images: Tensor) -> Features:
        with precision.exact(images.device):
            return self._detect(images) | {"dino": self._describe(images)}

    def _detect(self, images: Tensor) -> Features:
        model = self.detr.model
        c2, c3, c4, c5 = model.backbone.model(normalise(images, self.dino.dtype))
        tokens = model.input_projection(c5)
        everywhere = torch.ones(len(c5), *c5.shape[-2:], dtype=torch.bool, device=c5.device)
        places = model.position_embedding(shape=tokens.shape, device=c5.device, dtype=torch.float32, mask=everywhere)
        places = places.flatten(2).mT
        memory = model.encoder(
            inputs_embeds=tokens.flatten(2).mT, spatial_position_embeddings=places.to(tokens.dtype)
        ).last_hidden_state
        slots = model.query_position_embeddings.weight.expand(len(images), -1, -1)
        with torch.autocast(c5.device.type, torch.bfloat16, enabled=memory.dtype == torch.bfloat16):
            queries = model.decoder(
                inputs_embeds=torch.zeros_like(slots),
                encoder_hidden_states=memory,
                spatial_position_embeddings=places,
                object_queries_position_embeddings=slots,
            ).last_hidden_state
        return {
            **{name: sketch(level) for (name, sketch), level in zip(self.sketches.items(), (c2, c3, c4), strict=True)},
            "memory": memory.mT.unflatten(2, c5.shape[-2:]),
            "queries": queries,
            "labels": self.detr.class_labels_classifier(queries).softmax(-1)[..., :-1],
            "boxes": box_convert(self.detr.bbox_predictor(queries).sigmoid(), "cxcywh", "xyxy").clamp(0, 1),
        }

    def _describe(self, images: Tensor) -> Tensor:
        patch = self.dino.config.patch_size
        grid = [max(1, round(side * self.describer_scale / patch)) for side in images.shape[-2:]]
        # Only the CPU resizes bytes, and does so faster than floats.
        pixels = images if images.is_cpu else images.float()
        pixels = F.interpolate(pixels, [cells * patch for cells in grid], mode="bilinear", antialias=True)
        tokens = self.dino(normalise(pixels, self.dino.dtype)).last_hidden_state
        return tokens[:, 1:].mT.unflatten(2, grid)


def _sketch(inputs: int, outputs: int) -> nn.Module:
    """A fixed random projection, normalised. Its signs come from a hash, so no library's generator can change them."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"ioid").digest(inputs * outputs // 8), np.uint8))
    projection = nn.Conv2d(inputs, outputs, 1, bias=False).requires_grad_(False)
    projection.weight.copy_(torch.from_numpy(bits * 2.0 - 1).view_as(projection.weight) / inputs**0.5)
    return nn.Sequential(projection, nn.GroupNorm(outputs, outputs, affine=False))


def _fold_batch_norm(resnet: nn.Module) -> None:
    """Merge each frozen batch norm into the convolution before it."""
    for parent in list(resnet.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and hasattr(norm, "running_var"):
                statistics = (norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias)
                conv.weight, conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
                setattr(parent, name, nn.Identity())
