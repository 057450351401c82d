"""The frozen half of the `detr` extractor: DETR for boxes and edges, and DINOv2 for what regions are."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection, Dinov2Model

from ioid.models import hub, precision
from ioid.models.layers import normalise
from ioid.models.structures import Features


class DetrEncoder(nn.Module):
    """Gives the ResNet's maps "c2" to "c4", DETR's "memory", "queries", "labels" and "boxes", and "dino"."""

    def __init__(self, detector: str, describer: str, describer_scale: float) -> None:
        super().__init__()
        self.detr = hub.load_frozen(DetrForObjectDetection, detector)
        self.dino = hub.load_frozen(Dinov2Model, describer)
        self.describer_scale = describer_scale
        _fold_batch_norm(self.detr.model.backbone.model)
        self.detr.to(memory_format=torch.channels_last)
        self.resnet_channels = self.detr.model.backbone.intermediate_channel_sizes[:3]

    def cast(self, dtype: torch.dtype) -> None:
        """Store the heavy layers in `dtype`. The decoder stays float32, since boxes need more than eight bits."""
        for module in (self.detr.model.backbone, self.detr.model.input_projection, self.detr.model.encoder, self.dino):
            module.to(dtype)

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
        memory = model.encoder(
            inputs_embeds=tokens.flatten(2).mT, spatial_position_embeddings=places.to(tokens.dtype)
        ).last_hidden_state
        slots = model.query_position_embeddings.weight.expand(len(images), -1, -1)
        queries = model.decoder(
            inputs_embeds=torch.zeros_like(slots),
            encoder_hidden_states=memory.float(),
            spatial_position_embeddings=places,
            object_queries_position_embeddings=slots,
        ).last_hidden_state
        return {
            "c2": c2,
            "c3": c3,
            "c4": c4,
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


def _fold_batch_norm(resnet: nn.Module) -> None:
    """Merge each frozen batch norm into the convolution before it."""
    for parent in list(resnet.modules()):
        children = list(parent.named_children())
        for (_, conv), (name, norm) in zip(children, children[1:], strict=False):
            if isinstance(conv, nn.Conv2d) and hasattr(norm, "running_var"):
                statistics = (norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias)
                conv.weight, conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
                setattr(parent, name, nn.Identity())
