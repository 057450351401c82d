"""Interest files: a COCO panoptic or instances file with `is_ioi` and `interest` on every segment."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from ioid import arrays, storage
from ioid.coco.annotations import Annotations, read_annotations
from ioid.coco.records import Records
from ioid.errors import InputError

VERSION = 1
VERSION_KEY = "ioid_interest_version"


def read_interest(url: storage.Location) -> Annotations:
    """The file's annotations, whose `segments` also have the columns is_ioi and interest (null if not stated)."""
    found = read_annotations(url)
    segments = found.segments.append_column("is_ioi", found.records.column("is_ioi", pa.bool_()))
    interest = found.records.column("interest", pa.float64(), required=False)
    return replace(found, segments=segments.append_column("interest", interest))


def write_interest(
    url: storage.Location, annotations: Annotations, kept: np.ndarray, is_ioi: np.ndarray, interest: np.ndarray
) -> None:
    """Write the document of `annotations` with a label on each segment, for the images that are `kept`.

    The segments' objects are changed in place: a copy of all of COCO's would double the memory.
    """
    shares = interest.astype(float).round(4).tolist()
    for segment, label, share in zip(annotations.records.entries, is_ioi.tolist(), shares, strict=True):
        segment["is_ioi"], segment["interest"] = label, share
    entries = Records.under(annotations.url, annotations.document, "annotations")
    owners = arrays.positions(entries.column("image_id", pa.int64()), annotations.images["image_id"])
    head = {key: value for key, value in annotations.document.items() if key != "annotations"}
    head |= {VERSION_KEY: VERSION, "images": list(compress(head["images"], kept.tolist()))}
    try:
        write_in_parts(url, head, compress(entries.entries, kept[owners].tolist()))
    except orjson.JSONEncodeError as error:
        raise InputError(f"{annotations.url}: a value cannot be written again: {error}") from None


def write_in_parts(url: storage.Location, head: dict[str, Any], annotations: Iterator[dict[str, Any]]) -> None:
    """A COCO file, a thousand annotations at a time, so that its text is never in memory whole."""
    with storage.writing(url) as file:
        file.write(orjson.dumps(head)[:-1] + b',"annotations":[')
        for number, part in enumerate(iter(lambda: list(islice(annotations, 1000)), [])):
            file.write(b"," * bool(number) + orjson.dumps(part)[1:-1])
        file.write(b"]}\n")
