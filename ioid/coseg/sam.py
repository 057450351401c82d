"""Segment Anything (Kirillov et al. 2023), run on the photo's cells alone.

SAM pads each photo to a square canvas of 1024 pixels. Here the photo lies in the same corner of that canvas, but the
padding is never computed: the position tables are cut to the photo. The cost then follows the photo's area.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ioid.models.layers import normalise

PROMPTS_AT_ONCE = 16


class Sam:
    def __init__(self, model: Any) -> None:
        """`model` is a Transformers `SamModel`. Its prompt encoder stays in float32, which positions need."""
        self.model = model
        self.cell: int = model.config.vision_config.patch_size
        self.canvas: int = model.config.vision_config.image_size
        self.places = model.get_image_wide_positional_embeddings()

    def embed(self, pixels: Tensor) -> Tensor:
        """(3, H, W) uint8, with sides that are multiples of `cell` and fit the canvas, to (1, C, h, w)."""
        encoder = self.model.vision_encoder
        cells = encoder.patch_embed.projection(normalise(pixels[None], encoder.dtype)).permute(0, 2, 3, 1)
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

    def from_points(self, embedding: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Three masks for each of (P, 2) points, whose x and y run from 0 to 1.

        Returns (P, 3, H / 4, W / 4) logits, and the (P, 3) IoUs that SAM expects of them.
        """
        placed = (points * self._extent(embedding))[None, :, None]
        labels = torch.ones(placed.shape[:-1], device=points.device)
        return self._decode(embedding, *self.model.prompt_encoder(placed, labels, None, None))

    def from_boxes(self, embedding: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """As `from_points`, for (P, 4) corners."""
        placed = (boxes * self._extent(embedding).repeat(2))[None]
        return self._decode(embedding, *self.model.prompt_encoder(None, None, placed, None))

    def _extent(self, embedding: Tensor) -> Tensor:
        return torch.tensor([embedding.shape[-1], embedding.shape[-2]], device=embedding.device) * self.cell

    def _decode(self, embedding: Tensor, prompts: Tensor, no_mask: Tensor) -> tuple[Tensor, Tensor]:
        height, width = embedding.shape[-2:]
        places, no_mask = (grid[..., :height, :width].to(embedding) for grid in (self.places, no_mask))
        parts = [
            self.model.mask_decoder(embedding, places, part, no_mask, multimask_output=True)
            for part in prompts.to(embedding).split(PROMPTS_AT_ONCE, 1)
        ]
        logits, quality = (torch.cat(column, 1)[0].float() for column in zip(*parts, strict=True))
        return logits, quality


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
