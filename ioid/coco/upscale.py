"""From a network's coarse id map to smooth masks at the photo's size."""

import math

import numpy as np
from PIL import Image

from ioid.coco import masks


def upscale(id_map: np.ndarray, instance: int, size: tuple[int, int]) -> masks.Rle:
    """The mask of one id at `size` (width, height). Only its box is ever held at that size.

    A pixel belongs to the mask if the bilinear vote gives it a majority, so the masks of one map do not overlap.
    """
    (width, height), inside = size, id_map == instance
    x_scale, y_scale = inside.shape[1] / width, inside.shape[0] / height
    (left, right), (top, bottom) = _span(inside.any(0), x_scale, width), _span(inside.any(1), y_scale, height)
    # Transposed, since RLE runs down the columns.
    source = Image.fromarray(np.ascontiguousarray(inside.T)).convert("L")
    box = (top * y_scale, left * x_scale, min(bottom * y_scale, source.width), min(right * x_scale, source.height))
    crop = np.asarray(source.resize((bottom - top, right - left), Image.Resampling.BILINEAR, box)) > 128
    columns, rows = np.divmod(np.flatnonzero(np.diff(crop, axis=1, prepend=False, append=False)), bottom - top + 1)
    edges, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
    # A run that ends a column and one that starts the next are one run.
    edges = edges[(repeats == 1) & (edges < width * height)]
    counts = np.diff(edges, prepend=0, append=width * height)
    return masks.from_runs(counts, height, width)


def _span(present: np.ndarray, scale: float, length: int) -> tuple[int, int]:
    first, end = int(present.argmax()), len(present) - int(present[::-1].argmax())
    return math.floor(first / scale), min(length, math.ceil(end / scale))
