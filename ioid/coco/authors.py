"""The label files that Yu et al. released: `train_images_dict.json` and `val_images_dict.json`."""

from typing import Any

import numpy as np
import pyarrow as pa

from ioid import storage
from ioid.coco import masks
from ioid.coco.annotations import Annotations, parse_annotations
from ioid.coco.categories import COCO_CATEGORIES
from ioid.coco.records import Records
from ioid.coco.verify import in_threads
from ioid.errors import InputError


def read_labels(url: str, pngs: str) -> Annotations:
    """The file as a panoptic interest file. Boxes and areas are measured on the PNGs in the folder `pngs`."""
    document = storage.read_json(url)
    if not isinstance(document, dict) or "annotations" in document:
        raise InputError(f"{url}: not one of the authors' label files, which map image ids to their instances")
    keys = list(document)
    records = Records(url, list(document.values()), lambda row: f"image {keys[row]}")
    ids = records.column("image_id", pa.int64()).to_pylist()
    found = records.values("instances")
    records.refuse(np.array([not isinstance(instances, dict) for instances in found]), "instances", "is not an object")
    images = [
        {"id": id, "file_name": f"{id:012d}.jpg", "width": entry.get("width"), "height": entry.get("height")}
        for id, entry in zip(ids, records.entries, strict=True)
    ]

    def annotate(row: int) -> dict[str, Any]:
        names, name = list(found[row]), f"{ids[row]:012d}.png"
        instances = Records(url, list(found[row].values()), lambda i: f"image {keys[row]}, instance {names[i]}")
        segment_ids = instances.column("id", pa.int64()).to_pylist()
        labels = instances.column("labeled", pa.bool_()).to_pylist()
        rles = masks.encode_segments(masks.read_panoptic(storage.join(pngs, name)), segment_ids)
        segments = [
            {**instance, "bbox": masks.bbox(rle), "area": masks.area(rle), "is_ioi": label}
            for instance, rle, label in zip(instances.entries, rles, labels, strict=True)
        ]
        return {"image_id": ids[row], "file_name": name, "segments_info": segments}

    entries = list(in_threads(annotate, range(len(ids)), "Measuring masks"))
    categories = [category._asdict() for category in COCO_CATEGORIES]
    return parse_annotations(url, {"images": images, "annotations": entries, "categories": categories})
