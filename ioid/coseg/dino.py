"""DINOv2 (Oquab et al. 2024): what each patch of a photo shows, how much it stands out, and what it belongs with."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import Dinov2Model

from ioid.models import hub, precision
from ioid.models.layers import normalise

MOST_CELLS = 64
"""Along one side. It is the size of SAM's canvas."""


@dataclass(frozen=True)
class Reading:
    """How one size of DINOv2 is read. The heads and the logistic fit come from the development groups."""

    patches: int
    heads: tuple[tuple[int, int], ...]
    """The (layer, head)s whose attention keeps to one instance."""
    attention: float
    likeness: float
    """It is negative: two patches that show the same part, yet attend to other places, are of two instances."""
    offset: float


BASE = Reading(1700, ((9, 2), (8, 7), (11, 11), (11, 8)), 16.5, -8.0, -5.8)
SMALL = Reading(768, ((11, 1), (9, 2), (9, 3), (9, 5)), 14.5, -7.5, -3.9)


@dataclass(frozen=True)
class Description:
    """One photo, as N = h * w patches. It is kept for the whole group, so the large parts are in half precision."""

    grid: tuple[int, int]  # h, w
    patches: Tensor  # (N, C), of unit length
    summary: Tensor  # (C,), the class token, of unit length
    attention: Tensor  # (N,), the logit of the class token's attention in the last layer, averaged over heads
    queries: Tensor  # (heads, N, D)
    keys: Tensor

    def together(self, reading: Reading) -> Tensor:
        """(N, N) from 0 to 1: whether two patches of the shared category belong to one instance."""
        logits = self.queries.float() @ self.keys.float().mT / self.keys.shape[-1] ** 0.5
        # The floor keeps denormal numbers, which are slow, out of the product.
        roots = logits.log_softmax(-1).clamp(min=-30).mul(0.5).exp().transpose(0, 1).flatten(1)
        overlap, likeness = products(roots, roots) / len(logits), products(self.patches, self.patches)
        return (reading.attention * overlap + reading.likeness * likeness + reading.offset).sigmoid()


class Dino:
    def __init__(self, weights: str, reading: Reading, device: torch.device) -> None:
        self.reading, dtype = reading, precision.compute_dtype(device)
        self.model = hub.load_frozen(Dinov2Model, weights).to(device, dtype)
        self.model.set_attn_implementation("eager" if device.type == "cpu" and dtype == torch.bfloat16 else "sdpa")

    def describe(self, photo: Image.Image) -> Description:
        model, heads = self.model, self.reading.heads
        grid = grid_of(photo.size, self.reading.patches)
        states = [
            model.embeddings(normalise(pixels_of(photo, grid, model.config.patch_size, model.device), model.dtype))
        ]
        for layer in model.encoder.layer:
            states.append(layer(states[-1]))
        tokens = F.normalize(model.layernorm(states.pop())[0].float(), dim=1).cpu()

        def project(index: int) -> Tensor:
            """(2, heads, 1 + N, D) queries and keys."""
            layer = model.encoder.layer[index]
            normed = layer.norm1(states[index][0])
            both = torch.stack([layer.attention.q_proj(normed), layer.attention.k_proj(normed)])
            return both.unflatten(2, (model.config.num_attention_heads, -1)).transpose(1, 2)

        last = len(states) - 1
        projected = {index: project(index) for index in {last, *(layer for layer, _ in heads)}}
        queries, keys = torch.stack([projected[layer][:, head, 1:] for layer, head in heads], 1).half().cpu()
        asked, offered = projected[last].float()
        attention = (asked[:, :1] @ offered[:, 1:].mT).mean((0, 1))
        return Description(grid, tokens[1:].half(), tokens[0].clone(), attention.cpu(), queries, keys)


def products(first: Tensor, second: Tensor) -> Tensor:
    """The dot product of each row with each row, in the fastest precision."""
    dtype = precision.compute_dtype(first.device)
    return (first.to(dtype) @ second.to(dtype).T).float()


def grid_of(size: tuple[int, int], cells: int) -> tuple[int, int]:
    """The rows and columns of about `cells` squares over a photo of `size` (width, height)."""
    scale = min((cells / (size[0] * size[1])) ** 0.5, MOST_CELLS / max(size))
    return max(3, round(size[1] * scale)), max(3, round(size[0] * scale))


def pixels_of(photo: Image.Image, grid: tuple[int, int], cell: int, device: torch.device) -> Tensor:
    """(1, 3, H, W) uint8."""
    resized = photo.resize((grid[1] * cell, grid[0] * cell), Image.Resampling.BICUBIC, reducing_gap=3.0)
    return torch.from_numpy(np.array(resized)).to(device).permute(2, 0, 1)[None]
