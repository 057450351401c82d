"""Reading a COCO panoptic or instances file, whichever tool wrote it."""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays, storage
from ioid.coco import masks
from ioid.coco.categories import COCO_CATEGORIES, Category, plain_name
from ioid.coco.records import Records
from ioid.errors import InputError

BOX = ("x", "y", "width", "height")


@dataclass(frozen=True)
class Annotations:
    url: str
    document: dict[str, Any]
    panoptic: bool
    categories: list[Category]
    """Under the file's own ids."""
    images: pa.Table
    """image_id, file_name, mask_name (null without a PNG), width, height; in the file's order."""
    segments: pa.Table
    """image (a row of `images`), id, category_id, iscrowd, x, y, width, height, area; in the file's order."""
    records: Records
    """The file's own object for each row of `segments`."""


def read_annotations(url: storage.Location, *, packed: bool = False) -> Annotations:
    """If `packed`, polygons stay JSON text that can only be written again. As lists, COCO's take over 2 GB."""
    if not packed:
        return parse_annotations(os.fspath(url), storage.read_json(url))
    data = storage.read_bytes(url)
    try:
        text = data.decode("utf-8-sig")
        del data
        document = json.loads(text, object_hook=_pack)
    except (UnicodeDecodeError, json.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise InputError(f"{url}: not valid UTF-8 JSON: {error}") from None
    del text
    return parse_annotations(os.fspath(url), document)


def to_json(value: Any) -> bytes:
    return bytes(memoryview(orjson.dumps(value)))  # Copied, since orjson's results keep their spare capacity.


def _pack(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry without a box or an area keeps its mask, to be measured."""
    polygons, area = entry.get("segmentation"), entry.get("area")
    if polygons and isinstance(polygons, list) and entry.get("bbox") and isinstance(area, int | float) and area:
        entry["segmentation"] = orjson.Fragment(to_json(polygons))
    return entry


def parse_annotations(url: str, document: Any) -> Annotations:
    listed, entries = Records.under(url, document, "images"), Records.under(url, document, "annotations")
    if any(caption is not None for caption in entries.values("caption")[:1]) and not document.get("categories"):
        raise InputError(f"{url}: holds captions, where panoptic or instances annotations are needed")
    images = _read_images(listed)
    owners = arrays.positions(entries.column("image_id", pa.int64()), images["image_id"])
    entries.refuse(owners < 0, "image_id", 'is not among the file\'s "images"')
    panoptic = any("segments_info" in entry for entry in entries.entries)
    mask_names = pa.nulls(len(images), pa.string())
    if panoptic:
        entries.refuse(arrays.repeats(owners), "image_id", "has an earlier entry")
        entry_of = arrays.positions(pa.array(np.arange(len(images))), pa.array(owners, pa.int64()))
        mask_names = entries.column("file_name", pa.string(), required=False).take(
            pa.array(entry_of, mask=entry_of < 0)
        )
        entries, parents = _flatten(entries)
        owners = owners[parents]
    for side in ("width", "height"):  # Label Studio states no size for an image without annotations.
        unknown = arrays.to_numpy(images[side].is_null()) & (np.bincount(owners, minlength=len(images)) > 0)
        listed.refuse(unknown, side, "is not a whole number")
    segments = _read_segments(entries, owners, images, panoptic)
    if panoptic:
        entries.refuse(arrays.to_numpy(segments["id"]) <= 0, "id", "cannot be: in a panoptic PNG, 0 means unlabelled")
    categories = _read_categories(Records.under(url, document, "categories"), segments["category_id"], panoptic)
    unknown = arrays.positions(segments["category_id"], pa.array([c.id for c in categories], pa.int32())) < 0
    entries.refuse(unknown, "category_id", 'is not among the file\'s "categories"')
    images = images.append_column("mask_name", mask_names)
    return Annotations(url, document, panoptic, categories, images, segments, entries)


def _read_images(records: Records) -> pa.Table:
    ids = records.column("id", pa.int64())
    records.refuse(arrays.repeats(arrays.to_numpy(ids)), "id", "is used by an earlier image")
    sides = {side: records.column(side, pa.int32(), required=False) for side in ("width", "height")}
    for side, column in sides.items():
        records.refuse(arrays.to_numpy(column) <= 0, side, "is not positive")
    names = pc.replace_substring(records.column("file_name", pa.string(), required=False), "\\", "/")
    return pa.table({"image_id": ids, "file_name": names, **sides})


def _flatten(entries: Records) -> tuple[Records, np.ndarray]:
    """The segments of all panoptic entries, and the entry of each."""
    lists = entries.values("segments_info")
    entries.refuse(np.array([not isinstance(item, list) for item in lists]), "segments_info", "is not a list")
    parents = np.repeat(np.arange(len(lists)), [len(item) for item in lists])

    def path(row: int) -> str:
        return f"annotations[{parents[row]}].segments_info[{row - np.searchsorted(parents, parents[row])}]"

    return Records(entries.url, [segment for item in lists for segment in item], path), parents


def _read_segments(records: Records, owners: np.ndarray, images: pa.Table, panoptic: bool) -> pa.Table:
    ids = records.column("id", pa.int64())
    records.refuse(arrays.repeats(owners, arrays.to_numpy(ids)), "id", "is used twice in one image")
    stated = records.column("bbox", pa.list_(pa.float64()), required=False)
    lengths = arrays.to_numpy(pc.list_value_length(stated).fill_null(0))
    records.refuse((lengths != 4) & (lengths != 0), "bbox", "is not x, y, width and height")
    boxes = np.zeros((len(ids), 4))
    boxes[lengths == 4] = arrays.to_numpy(stated.flatten()).reshape(-1, 4)
    records.refuse(
        np.column_stack([~(np.abs(boxes) < 2**31), boxes[:, 2:] < 0]).sum(1) > 0,
        "bbox",
        "is not x, y, width and height",
    )
    areas = arrays.to_numpy(records.column("area", pa.float64(), required=False).fill_null(0)).copy()
    records.refuse(~np.isfinite(areas) | (areas < 0), "area", "is not a number of pixels")
    for row in np.flatnonzero((lengths == 0) | (areas == 0)).tolist():
        height, width = (images[side][int(owners[row])].as_py() for side in ("height", "width"))
        if segmentation := records.entries[row].get("segmentation"):
            try:
                rle = masks.to_rle(segmentation, height, width)
            except InputError as error:
                raise records.error(row, str(error)) from None
            boxes[row] = boxes[row] if lengths[row] else masks.bbox(rle)
            areas[row] = areas[row] or masks.area(rle)
        elif lengths[row]:
            areas[row] = boxes[row, 2] * boxes[row, 3]
        elif panoptic and areas[row]:
            # Its PNG has the true box. Without pixels, a square of its area in the middle stands in.
            side = areas[row] ** 0.5
            boxes[row] = (width - side) / 2, (height - side) / 2, side, side
        else:
            raise records.error(row, 'it has neither a "bbox" nor a "segmentation"')
    return pa.table(
        {
            "image": owners,
            "id": ids,
            "category_id": records.column("category_id", pa.int32()),
            "iscrowd": _read_crowds(records),
            **dict(zip(BOX, boxes.T, strict=True)),
            "area": areas,
        }
    )


def _read_crowds(records: Records) -> np.ndarray:
    """CVAT, known by its attribute "occluded", writes iscrowd 1 on every painted mask: there it means RLE."""
    crowds = arrays.to_numpy(records.column("iscrowd", pa.bool_(), required=False).fill_null(False)).copy()
    for row in np.flatnonzero(crowds).tolist():
        attributes, mask = (records.entries[row].get(key) for key in ("attributes", "segmentation"))
        crowds[row] = not (isinstance(attributes, dict) and "occluded" in attributes and isinstance(mask, dict))
    return crowds


def _read_categories(records: Records, used: pa.ChunkedArray, panoptic: bool) -> list[Category]:
    ids = records.column("id", pa.int32())
    records.refuse(arrays.repeats(arrays.to_numpy(ids)), "id", "is used by an earlier category")
    names = records.column("name", pa.string()).to_pylist()
    records.refuse(np.array([not plain_name(name) for name in names]), "name", "is empty")
    stated = records.column("isthing", pa.bool_(), required=False).to_pylist()
    stuff = {plain_name(c.name) for c in COCO_CATEGORIES if panoptic and not c.isthing}
    categories = [
        Category(id, name, plain_name(name) not in stuff if isthing is None else isthing)
        for id, name, isthing in zip(ids.to_pylist(), names, stated, strict=True)
    ]
    # Roboflow lists the project itself as a category: the parent of the others, with no annotation of its own.
    parents, in_use = records.values("supercategory"), set(pc.unique(used).to_pylist())
    return [
        category
        for category, parent in zip(categories, parents, strict=True)
        if category.id in in_use or parent != "none" or category.name not in parents
    ]
