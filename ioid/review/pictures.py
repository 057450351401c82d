"""An image as the page draws it: a JPEG, and an outline for each segment."""

import io
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt
from skimage.measure import find_contours

from ioid import samples
from ioid.coco import masks
from ioid.drawing import short_name
from ioid.review.dataset import Dataset

MAX_SIDE = 4096
_ANCHOR_CELLS = 48


def photo(dataset: Dataset, image: int) -> bytes:
    """Encoded afresh: browsers then turn it as training does, and whatever the file holds reaches them as pixels."""
    picture = samples.read_photo(_row(dataset, image))
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(picture)).save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def shapes(dataset: Dataset, image: int) -> dict[str, Any]:
    """Coordinates are the annotations' pixels. Ids are text, since JavaScript would round the large ones."""
    row = _row(dataset, image) | {"segments": dataset.segments.records(image)}
    categories = {category.id: category for category in dataset.corpus.categories}
    segments = [
        {
            "id": str(segment["id"]),
            "name": short_name(categories[segment["category_id"]].name) + " (crowd)" * segment["iscrowd"],
            "area": masks.area(rle),
            **outline(rle, [segment[name] for name in ("x", "y", "width", "height")]),
        }
        for segment, rle in zip(row["segments"], samples.segment_masks(row), strict=True)
    ]
    return {"width": row["width"], "height": row["height"], "segments": segments}


def outline(rle: masks.Rle, stated_box: list[float]) -> dict[str, Any]:
    """An SVG path to be filled even-odd, its box, and a point deep inside. An empty mask is shown as its stated box."""
    if not masks.area(rle):
        x, y, width, height = stated_box
        path = f"M{x} {y}h{width}v{height}h{-width}z"
        return {"path": path, "box": stated_box, "anchor": [x + width / 2, y + height / 2]}
    x, y, width, height = box = [int(value) for value in masks.bbox(rle)]
    inside = masks.decode(rle)[y : y + height, x : x + width]
    loops = []
    for contour in find_contours(np.pad(inside, 1), 0.5):
        steps = np.diff(contour, axis=0)
        corners = contour[:-1][(steps != np.roll(steps, 1, axis=0)).any(1)]
        # Less the padding, and plus half a pixel, since a contour counts from the centres of pixels.
        points = corners[:, ::-1] + (x - 0.5, y - 0.5)
        loops.append(f"M{' '.join(map('{:g}'.format, points.ravel().tolist()))}z")
    stride = max(1, min(width, height) // _ANCHOR_CELLS)
    depth = distance_transform_edt(np.pad(inside[::stride, ::stride], 1))[1:-1, 1:-1]
    deepest = np.argwhere(depth == depth.max())
    down, across = (deepest[len(deepest) // 2] * stride).tolist()
    return {"path": "".join(loops), "box": box, "anchor": [x + across + 0.5, y + down + 0.5]}


def _row(dataset: Dataset, image: int) -> dict[str, Any]:
    return dataset.corpus.images.slice(image, 1).to_pylist()[0]
