"""COCO's three kinds of mask: panoptic PNGs, polygons, and run-length encoding (RLE)."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from pycocotools import mask as coco_mask

from ioid import images, storage
from ioid.coco.runs import check_runs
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
    height, width = id_map.shape
    # Runs go down the columns. Sorting their few starts is faster than transposing all the pixels.
    changes = np.empty(id_map.shape, bool)
    np.not_equal(id_map[1:], id_map[:-1], out=changes[1:])
    changes[0] = np.append(True, id_map[0, 1:] != id_map[-1, :-1])
    rows, columns = np.divmod(np.flatnonzero(changes).astype(np.int32), width)
    starts = np.sort(columns * height + rows)
    values, bounds = id_map[starts % height, starts // height], np.append(starts, id_map.size)
    masks = []
    for segment in ids:
        inside = np.zeros(len(values) + 2, bool)
        np.equal(values, segment, out=inside[1:-1])
        inside[-1] = not inside[-2]
        runs = bounds[inside[1:] != inside[:-1]]
        runs[1:] -= runs[:-1].copy()
        masks.append(from_runs(runs, height, width))
    return masks


def from_runs(runs: Sequence[int] | np.ndarray, height: int, width: int) -> Rle:
    """Compressed RLE from lengths that add up to the image: outside first, and down the columns."""
    return _as_text(coco_mask.frPyObjects({"size": (height, width), "counts": runs}, height, width))


def to_rle(segmentation: Any, height: int, width: int) -> Rle:
    """Compressed RLE from any `segmentation` of a COCO file."""
    if isinstance(segmentation, dict) and {"size", "counts"} <= segmentation.keys():
        size, counts = segmentation["size"], segmentation["counts"]
        if size not in ([height, width], (height, width)):
            raise InputError(f"a mask has size {size!r:.80}, but its image has {[height, width]}")
        check_runs(counts, height * width)
        return (
            {"size": [height, width], "counts": counts} if isinstance(counts, str) else from_runs(counts, height, width)
        )
    if not isinstance(segmentation, list) or not all(isinstance(polygon, list) for polygon in segmentation):
        raise InputError("a segmentation is missing, or is neither polygons nor RLE")
    if not all(isinstance(value, int | float) for polygon in segmentation for value in polygon):
        raise InputError("a polygon is not a flat list of numbers")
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
