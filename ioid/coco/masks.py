"""COCO's three kinds of mask: panoptic PNGs, polygons, and run-length encoding (RLE)."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from pycocotools import mask as coco_mask

from ioid import images, storage
from ioid.errors import InputError


class Rle(TypedDict):
    size: list[int]  # height, width
    counts: str


def encode(mask: np.ndarray) -> Rle:
    return _as_text(coco_mask.encode(np.asfortranarray(mask, dtype=bool).view(np.uint8)))


def decode(rle: Rle) -> np.ndarray:
    return coco_mask.decode(rle).view(bool)


def encode_segments(id_map: np.ndarray, ids: Sequence[int]) -> list[Rle]:
    """The mask of each of `ids`, from one pass over the pixels."""
    pixels = id_map.ravel(order="F")
    starts = np.concatenate([[0], np.flatnonzero(pixels[1:] != pixels[:-1]) + 1, [pixels.size]])
    values = pixels[starts[:-1]]
    masks = []
    for segment in ids:
        runs = np.flatnonzero(values == segment)
        edges = np.concatenate([[0], np.stack([starts[runs], starts[runs + 1]], 1).ravel()])
        counts = np.diff(edges if edges[-1] == pixels.size else np.append(edges, pixels.size))
        masks.append(to_rle({"size": id_map.shape, "counts": counts}, *id_map.shape))
    return masks


def to_rle(segmentation: Any, height: int, width: int) -> Rle:
    """Compressed RLE from any `segmentation` of a COCO file."""
    if isinstance(segmentation, dict) and {"size", "counts"} <= segmentation.keys():
        if tuple(segmentation["size"]) != (height, width):
            raise InputError(f"a mask has size {list(segmentation['size'])}, but its image has {[height, width]}")
        if isinstance(segmentation["counts"], str):
            return {"size": [height, width], "counts": segmentation["counts"]}
        return _as_text(coco_mask.frPyObjects(segmentation, height, width))
    if not isinstance(segmentation, list) or not all(isinstance(polygon, list) for polygon in segmentation):
        raise InputError("a segmentation is missing, or is neither polygons nor RLE")
    if polygons := [polygon for polygon in segmentation if len(polygon) >= 6]:
        return _as_text(coco_mask.merge(coco_mask.frPyObjects(polygons, height, width)))
    return encode(np.zeros((height, width), bool))


def area(rle: Rle) -> int:
    return int(coco_mask.area(rle))


def bbox(rle: Rle) -> list[float]:
    """x, y, width and height."""
    return coco_mask.toBbox(rle).tolist()


def iou(first: Sequence[Rle], second: Sequence[Rle]) -> np.ndarray:
    if not first or not second:
        return np.zeros((len(first), len(second)))
    return coco_mask.iou(list(first), list(second), [0] * len(second))


def read_panoptic(url: str) -> np.ndarray:
    """The segment id of each pixel: R + 256 G + 65536 B, where 0 is unlabelled."""
    data = storage.read_bytes(url)
    try:
        image = images.to_rgb(images.open_image(data), upright=False)
    except InputError as error:
        raise InputError(f"{url}: {error}") from None
    return np.frombuffer(image.tobytes("raw", "RGBX"), "<u4").reshape(image.height, image.width) & 0xFFFFFF


def _as_text(rle: dict[str, Any]) -> Rle:
    return {"size": [int(side) for side in rle["size"]], "counts": rle["counts"].decode("ascii")}
