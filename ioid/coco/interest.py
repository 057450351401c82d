"""Interest files: a COCO panoptic or instances file with `is_ioi` and `interest` on every segment."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from ioid import storage
from ioid.coco.annotations import Annotations, read_annotations
from ioid.coco.records import Records

VERSION = 1
VERSION_KEY = "ioid_interest_version"


def read_interest(url: storage.Location) -> Annotations:
    """The file's annotations, whose `segments` also have the columns is_ioi and interest (null if not stated)."""
    found = read_annotations(url)
    segments = found.segments.append_column("is_ioi", found.records.column("is_ioi", pa.bool_()))
    interest = found.records.column("interest", pa.float64(), required=False)
    return replace(found, segments=segments.append_column("interest", interest))


def with_labels(annotations: Annotations, kept: np.ndarray, is_ioi: np.ndarray, interest: np.ndarray) -> dict[str, Any]:
    """The document of `annotations` with a label on each segment, for the images that are `kept`.

    The segments' objects are changed in place: a copy of all of COCO's would double the memory.
    """
    for segment, label, share in zip(
        annotations.records.entries, is_ioi.tolist(), interest.round(4).tolist(), strict=True
    ):
        segment["is_ioi"], segment["interest"] = label, share
    document = annotations.document
    ids = set(annotations.images["image_id"].filter(kept).to_pylist())
    entries = Records.under(annotations.url, document, "annotations")
    owners = entries.column("image_id", pa.int64()).to_pylist()
    return {
        **document,
        VERSION_KEY: VERSION,
        "images": list(compress(document["images"], kept.tolist())),
        "annotations": [entry for entry, owner in zip(entries.entries, owners, strict=True) if owner in ids],
    }
