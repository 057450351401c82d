"""Reading a COCO captions file, and finding each caption's image among the annotated ones."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ioid import arrays, storage
from ioid.coco.annotations import Annotations
from ioid.coco.records import Records
from ioid.errors import InputError

# Label Studio puts a hash before a file's name, Roboflow one after it, and COCO 2014 its split.
_DECORATED = re.compile(r"(?:[0-9a-f]{8}-|coco_[a-z]+2014_)?(.*?)(?:_[a-z]+\.rf\.[0-9a-f]+)?(?:\.\w+)?", re.DOTALL)


def read_captions(url: storage.Location, annotations: Annotations) -> pa.Table:
    """image (a row of `annotations.images`) and text, in the file's order. Blank captions are left out."""
    url, document = os.fspath(url), storage.read_json(url)
    records = Records.under(url, document, "annotations")
    texts = records.column("caption", pa.string())
    ids = records.column("image_id", pa.int64())
    images = arrays.positions(ids, annotations.images["image_id"])
    if document.get("images"):
        listed = Records.under(url, document, "images")
        own = arrays.positions(ids, listed.column("id", pa.int64()))
        if (by_name := _match_names(listed, annotations)) is not None:
            images = np.where(own < 0, -1, by_name[own])
    if absent := int((images < 0).sum()):
        if absent == len(images):
            raise InputError(f"{url}: no caption is of an image in {annotations.url}, by id or by file name")
        first = ids[int(images.argmin())]
        warnings.warn(
            f"{url}: left out {absent:,} captions of images that {annotations.url} lacks, such as image {first}",
            stacklevel=2,
        )
    written = np.array([bool(text.strip()) for text in texts.to_pylist()], bool)
    return pa.table({"image": images, "text": texts}).filter((images >= 0) & written)


def _match_names(listed: Records, annotations: Annotations) -> np.ndarray | None:
    """The annotated image that has each listed image's file name, or None where the ids can be trusted.

    Annotation tools renumber images on export, so that equal ids may stand for different photos.
    """
    ids, column = listed.column("id", pa.int64()), listed.column("file_name", pa.string(), required=False)
    listed.refuse(arrays.repeats(arrays.to_numpy(ids)), "id", "is used by an earlier image")
    if column.null_count or annotations.images["file_name"].null_count:
        return None
    names = [name.replace("\\", "/") for name in column.to_pylist()]
    annotated = annotations.images["file_name"].to_pylist()
    by_id = arrays.positions(ids, annotations.images["image_id"]).tolist()
    known = set(annotated)
    if any(row >= 0 for row in by_id) and all(
        annotated[row] == name if row >= 0 else name not in known for name, row in zip(names, by_id, strict=True)
    ):
        return None
    exact, stems = _unique(annotated), _unique([_stem(name) for name in annotated])
    rows = np.array([exact.get(name, stems.get(_stem(name), -1)) for name in names])
    listed.refuse(rows == -2, "file_name", f"fits several images of {annotations.url}")
    return rows


def _unique(keys: Sequence[str]) -> dict[str, int]:
    """The place of each key, or -2 for one that stands in several."""
    counts = Counter(keys)
    return {key: row if counts[key] == 1 else -2 for row, key in enumerate(keys)}


def _stem(name: str) -> str:
    match = _DECORATED.fullmatch(name.rpartition("/")[2].casefold())
    assert match
    return match[1]
