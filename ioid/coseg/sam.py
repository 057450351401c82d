"""Segment Anything (Kirillov et al. 2023), run on the photo's cells alone.

SAM pads each photo to a square canvas of 1024 pixels. Here the photo lies in the same corner of that canvas, but the
padding is never computed: the position tables are cut to the photo. The cost then follows the photo's area.
"""

from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import SamModel

from ioid.coseg.dino import grid_of, pixels_of
from ioid.models import hub, precision
from ioid.models.layers import normalise

CELLS = 1176
"""A third of the canvas's. On the development groups, more gave no better masks."""
PROMPTS_AT_ONCE = 16


class Sam:
    def __init__(self, weights: str, device: torch.device) -> None:
        self.model = hub.load_frozen(SamModel, weights).to(device)
        # The prompt encoder stays in float32, which positions need.
        for part in (self.model.vision_encoder, self.model.mask_decoder):
            part.to(precision.compute_dtype(device))
        self.cell: int = self.model.config.vision_config.patch_size
        self.places = self.model.get_image_wide_positional_embeddings()

    def embed(self, photo: Image.Image) -> Tensor:
        """(1, C, h, w)"""
        encoder = self.model.vision_encoder
        pixels = pixels_of(photo, grid_of(photo.size, CELLS), self.cell, encoder.device)
        cells = encoder.patch_embed.projection(normalise(pixels, encoder.dtype)).permute(0, 2, 3, 1)
        size = cells.shape[1:3]
        cells = cells + encoder.pos_embed[:, : size[0], : size[1]]
        for layer in encoder.layers:
            normed = layer.layer_norm1(cells)
            if window := layer.window_size:
                windows, padded = layer.window_partition(normed, window)
                cells = cells + layer.window_unpartition(_attend(layer.attn, windows), window, padded, size)
            else:
                cells = cells + _attend(layer.attn, normed)
            cells = cells + layer.mlp(layer.layer_norm2(cells))
        return encoder.neck(cells)

    def from_points(self, embedding: Tensor, points: Tensor) -> Tensor:
        """The (P, 3, 4 h, 4 w) logits of three masks for each of (P, 2) points, whose x and y run from 0 to 1."""
        placed = self._place(embedding, points)[None, :, None]
        return self._decode(embedding, *self.model.prompt_encoder(placed, torch.ones_like(placed[..., 0]), None, None))

    def from_boxes(self, embedding: Tensor, boxes: Tensor) -> Tensor:
        """As `from_points`, for (P, 4) corners."""
        placed = self._place(embedding, boxes.view(-1, 2, 2)).view(1, -1, 4)
        return self._decode(embedding, *self.model.prompt_encoder(None, None, placed, None))

    def _place(self, embedding: Tensor, points: Tensor) -> Tensor:
        return (points * torch.tensor([embedding.shape[-1], embedding.shape[-2]]) * self.cell).to(embedding.device)

    def _decode(self, embedding: Tensor, prompts: Tensor, no_mask: Tensor) -> Tensor:
        height, width = embedding.shape[-2:]
        places, no_mask = (grid[..., :height, :width].to(embedding) for grid in (self.places, no_mask))
        parts = [
            self.model.mask_decoder(embedding, places, part, no_mask, multimask_output=True)[0][0]
            for part in prompts.to(embedding).split(PROMPTS_AT_ONCE, 1)
        ]
        return torch.cat(parts).float().cpu()


def _attend(attention: Any, cells: Tensor) -> Tensor:
    """One of SAM's attention layers on (B, h, w, C). Transformers' own would stretch the table of offsets to fit."""
    batch, height, width, _ = cells.shape
    heads = attention.qkv(cells).view(batch, height * width, 3, attention.num_attention_heads, -1)
    query, key, value = heads.permute(2, 0, 3, 1, 4)
    grid = query.unflatten(2, (height, width))
    rows = torch.einsum("bnhwc,hkc->bnhwk", grid, _offsets(attention.rel_pos_h, height))
    columns = torch.einsum("bnhwc,wkc->bnhwk", grid, _offsets(attention.rel_pos_w, width))
    bias = (rows.contiguous()[..., None] + columns.contiguous()[..., None, :]).flatten(4).flatten(2, 3)
    mixed = F.scaled_dot_product_attention(query, key, value, bias)
    return attention.proj(mixed.transpose(1, 2).reshape(cells.shape))


def _offsets(table: Tensor, length: int) -> Tensor:
    places = torch.arange(length, device=table.device)
    return table[places[:, None] - places + len(table) // 2]
