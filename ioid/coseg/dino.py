"""DINOv2 (Oquab et al. 2024): what each patch of a photo shows, how much it stands out, and what it belongs with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.models.layers import normalise


@dataclass(frozen=True)
class Description:
    """One photo, as N = h * w patches. It is kept for the whole group, so the large parts are in half precision."""

    grid: tuple[int, int]  # h, w
    patches: Tensor  # (N, C), of unit length
    summary: Tensor  # (C,), the class token, of unit length
    attention: Tensor  # (N,), the logit of the class token's attention in the last layer, averaged over heads
    queries: Tensor  # (heads, N, D), of the heads that tell instances apart
    keys: Tensor

    def affinity(self) -> Tensor:
        """(N, N) from 0 to 1: how far two patches attend to the same places, as those of one instance do."""
        logits = self.queries.float() @ self.keys.float().mT / self.keys.shape[-1] ** 0.5
        # The floor keeps denormal numbers, which are slow, out of the product.
        roots = logits.log_softmax(-1).clamp(min=-30).mul(0.5).exp()
        return (roots @ roots.mT).mean(0)


def describe(model: Any, pixels: Tensor, instance_heads: Sequence[tuple[int, int]]) -> Description:
    """`model` is a Transformers `Dinov2Model`, `pixels` are (3, H, W) uint8, and a head is (layer, head)."""
    states = [model.embeddings(normalise(pixels[None], model.dtype))]
    for layer in model.encoder.layer:
        states.append(layer(states[-1]))
    tokens = F.normalize(model.layernorm(states.pop())[0].float(), dim=1)

    def project(index: int) -> Tensor:
        """(2, heads, 1 + N, D) queries and keys."""
        layer = model.encoder.layer[index]
        normed = layer.norm1(states[index][0])
        both = torch.stack([layer.attention.q_proj(normed), layer.attention.k_proj(normed)])
        return both.unflatten(2, (model.config.num_attention_heads, -1)).transpose(1, 2)

    last = len(states) - 1
    projected = {index: project(index) for index in {last, *(layer for layer, _ in instance_heads)}}
    queries, keys = torch.stack([projected[layer][:, head, 1:] for layer, head in instance_heads], 1).half().cpu()
    asked, offered = projected[last].float()
    attention = (asked[:, :1] @ offered[:, 1:].mT).mean((0, 1))
    grid = (pixels.shape[1] // model.config.patch_size, pixels.shape[2] // model.config.patch_size)
    return Description(grid, tokens[1:].half().cpu(), tokens[0].cpu().clone(), attention.cpu(), queries, keys)
