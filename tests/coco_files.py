"""Small COCO files for tests."""

import io
import json

import numpy as np
from PIL import Image

from ioid.coco.categories import COCO_CATEGORIES

WIDTH, HEIGHT = 200, 100
IDS = {category.name: category.id for category in COCO_CATEGORIES}


def thing(name, x, y, width, height, **fields):
    return {"name": name, "bbox": [x, y, width, height], "area": width * height, "iscrowd": 0, **fields}


def documents(scenes, panoptic=False, categories=COCO_CATEGORIES):
    """Annotations and captions for `scenes`, a list of (segments, captions). Images and segments count from 1."""
    ids = {category.name: category.id for category in categories}
    images, entries, captions = [], [], []
    for image_id, (segments, texts) in enumerate(scenes, 1):
        images.append({"id": image_id, "file_name": f"photo{image_id}.jpg", "width": WIDTH, "height": HEIGHT})
        listed = [
            {"id": n, "category_id": ids[segment["name"]], **{k: v for k, v in segment.items() if k != "name"}}
            for n, segment in enumerate(segments, 1 if panoptic else len(entries) + 1)
        ]
        if panoptic:
            entries.append({"image_id": image_id, "file_name": f"photo{image_id}.png", "segments_info": listed})
        else:
            entries += [{"image_id": image_id, "segmentation": [outline(s["bbox"])], **s} for s in listed]
        captions += [{"id": n, "image_id": image_id, "caption": text} for n, text in enumerate(texts, len(captions))]
    declared = [
        {"id": c.id, "name": c.name} | ({"isthing": int(c.isthing)} if panoptic else {})
        for c in categories
        if panoptic or c.isthing
    ]
    annotations = {"images": images, "annotations": entries, "categories": declared}
    return annotations, {"images": [dict(image) for image in images], "annotations": captions}


def outline(box):
    x, y, width, height = box
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def write(folder, annotations, captions):
    folder.mkdir(parents=True, exist_ok=True)
    files = folder / "annotations.json", folder / "captions.json"
    for file, document in zip(files, (annotations, captions), strict=True):
        file.write_text(json.dumps(document))
    return files


def write_pixels(folder, annotations):
    """Grey photos under `images/`, and the PNGs of a panoptic file under `annotations/`."""
    for name in ("images", "annotations"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for image in annotations["images"]:
        (folder / "images" / image["file_name"]).write_bytes(photo())
    for entry in annotations["annotations"]:
        if "segments_info" in entry:
            id_png(entry["segments_info"]).save(folder / "annotations" / entry["file_name"])


def photo(mode="RGB", format="JPEG", size=(WIDTH, HEIGHT), **options):
    buffer = io.BytesIO()
    noise = np.random.default_rng(0).integers(100, 140, (size[1], size[0], 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(buffer, format, **options)
    return buffer.getvalue()


def id_png(segments):
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for segment in segments:
        x, y, width, height = segment["bbox"]
        pixels[y : y + height, x : x + width] = list(segment["id"].to_bytes(3, "little"))
    return Image.fromarray(pixels)
