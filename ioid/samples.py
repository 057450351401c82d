"""From a row of the examples table to pixels, masks and training targets. No torch, so loaders start quickly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from PIL import Image

from ioid import images, storage
from ioid.coco import masks
from ioid.coco.categories import Category
from ioid.errors import InputError
from ioid.images import InputSize

Row = Mapping[str, Any]
MIN_CROP = 0.6


@dataclass(frozen=True)
class View:
    """A part of a photo, perhaps mirrored, at the network's size. View 0 is the photo and view 1 its mirror image."""

    box: tuple[int, int, int, int]
    mirrored: bool
    size: tuple[int, int]

    @classmethod
    def of(cls, row: Row, number: int, input_size: InputSize) -> "View":
        sides = np.array([row["width"], row["height"]])
        start, kept = sides * 0, sides
        if number > 1:
            random = np.random.default_rng([number, abs(row["image_id"])])
            kept = np.ceil(sides * random.uniform(MIN_CROP, 1)).astype(int)
            start = random.integers(0, sides - kept + 1)
        (left, top), (width, height) = start.tolist(), kept.tolist()
        return cls((left, top, left + width, top + height), number % 2 == 1, input_size.fit((width, height)))

    def pixels(self, photo: Image.Image) -> np.ndarray:
        return self._mirror(images.resize(photo, self.size, self.box))

    def ids(self, id_map: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(id_map).resize(self.size, Image.Resampling.NEAREST, self.box)
        return self._mirror(np.asarray(picture, np.int16))

    def _mirror(self, array: np.ndarray) -> np.ndarray:
        return np.array(array[:, ::-1] if self.mirrored else array, order="C")


def decode_photo(row: Row, data: bytes) -> Image.Image:
    """The photo as it was annotated: upright, unless only its stored orientation has the annotated size."""
    annotated = (row["width"], row["height"])
    try:
        image = images.open_image(data)
        if annotated not in (images.upright_size(image), image.size):
            raise InputError(f"it has size {images.upright_size(image)}, but its annotations have {annotated}")
        return images.to_rgb(image, upright=images.upright_size(image) == annotated)
    except InputError as error:
        raise InputError(f"{row['image_url']}: {error}") from None


def read_photo(row: Row) -> Image.Image:
    return decode_photo(row, storage.read_bytes(row["image_url"]))


def segment_masks(row: Row) -> list[masks.Rle]:
    """The mask of each segment, as it was annotated."""
    if row["mask_url"]:
        return masks.encode_segments(segment_map(row), range(1, len(row["segments"]) + 1))
    try:
        return [
            masks.to_rle(orjson.loads(segment["segmentation"] or "null"), row["height"], row["width"])
            for segment in row["segments"]
        ]
    except InputError as error:
        raise InputError(f"{row['source']}, image {row['image_id']}: {error}") from None


def segment_map(row: Row) -> np.ndarray:
    """An int32 id map, where k + 1 is segment k. Where annotations overlap, the smaller is taken to be in front."""
    id_map = np.zeros((row["height"], row["width"]), np.int32)
    if not row["mask_url"]:
        for index, rle in sorted(enumerate(segment_masks(row), 1), key=lambda item: -masks.area(item[1])):
            id_map.T[masks.decode(rle).T] = index
        return id_map
    ids = masks.read_panoptic(row["mask_url"])
    if ids.shape != id_map.shape:
        raise InputError(f"{row['mask_url']}: it has size {ids.shape[::-1]}, but its image has {id_map.shape[::-1]}")
    for index, segment in enumerate(row["segments"], 1):
        if not (inside := ids == segment["id"]).any():
            raise InputError(f"{row['mask_url']}: it has no pixel of segment {segment['id']}, which its JSON lists")
        id_map[inside] = index
    return id_map


def target(row: Row, view: View, categories: Sequence[Category]) -> dict[str, np.ndarray]:
    """The fields of an `ioid.models.structures.Target`. Segments that the view does not show are left out."""
    classes = {category.id: index for index, category in enumerate(categories)}
    id_map = view.ids(segment_map(row))
    height, width = id_map.shape
    rows, columns = (np.zeros((len(row["segments"]) + 1, side), bool) for side in (height, width))
    rows[id_map, np.arange(height)[:, None]] = columns[id_map, np.arange(width)] = True
    shown = np.append(False, rows[1:].any(1))
    (y1, y2), (x1, x2) = _extent(rows[shown]), _extent(columns[shown])
    segments = [segment for segment, keep in zip(row["segments"], shown[1:], strict=True) if keep]
    mentions = np.zeros(len(categories), np.float32)
    for mention in row["stuff_mentions"]:
        mentions[classes[mention["category_id"]]] = mention["interest"]
    return {
        "id_map": shown.cumsum().astype(np.int16)[id_map],
        "classes": np.array([classes[segment["category_id"]] for segment in segments], np.int64),
        "boxes": np.stack([x1, y1, x2, y2], 1).astype(np.float32),
        "crowd": np.array([segment["iscrowd"] for segment in segments], bool),
        "is_ioi": np.array([segment["is_ioi"] for segment in segments], bool),
        "has_stuff": np.array(has_stuff(row)),
        "mentions": mentions,
    }


def has_stuff(row: Row) -> bool:
    return row["mask_url"] is not None


def _extent(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    length = present.shape[1]
    return present.argmax(1) / length, 1 - present[:, ::-1].argmax(1) / length
