"""Writing the drawn scenes as COCO's files."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from tqdm import trange

from ioid import storage
from ioid.coco import masks
from ioid.coco.categories import COCO_CATEGORIES
from ioid.demo.captions import noticed, write_captions
from ioid.demo.scenes import CATEGORIES, HEIGHT, WIDTH, draw_scene
from ioid.errors import InputError


@dataclass(frozen=True)
class DemoParams:
    scenes: int = 640
    seed: int = 0

    def __post_init__(self) -> None:
        if self.scenes < 1 or self.seed < 0:
            raise InputError("scenes must be positive, and seed not negative")


def write_demo(root: storage.Location, params: DemoParams) -> None:
    """Write `demo/*.jpg`, and under `annotations/`: `panoptic_demo.json`, its PNGs and `captions_demo.json`."""
    categories = {category.name: category for category in COCO_CATEGORIES if category.name in CATEGORIES}
    images, entries = [], []
    captions: list[dict[str, Any]] = []
    for image_id in trange(1, params.scenes + 1, desc="Drawing scenes", delay=2):
        rng = np.random.default_rng([params.seed, image_id])
        scene, stem = draw_scene(rng), f"{image_id:012d}"
        ids = np.concatenate([[0], 1 + rng.choice(2**24 - 1, len(scene.names), replace=False)]).astype("<u4")
        id_map = ids[scene.id_map]
        segments = [
            {
                "id": id,
                "category_id": categories[name].id,
                "iscrowd": 0,
                "bbox": [int(value) for value in masks.bbox(rle)],
                "area": masks.area(rle),
            }
            for id, name, rle in zip(
                ids[1:].tolist(), scene.names, masks.encode_segments(id_map, ids[1:].tolist()), strict=True
            )
        ]
        _save(storage.join(root, "demo", f"{stem}.jpg"), scene.pixels, format="JPEG", quality=95, subsampling=0)
        colours = id_map.view(np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3]
        _save(storage.join(root, "annotations/panoptic_demo", f"{stem}.png"), colours, format="PNG")
        images.append({"id": image_id, "file_name": f"{stem}.jpg", "width": WIDTH, "height": HEIGHT})
        entries.append({"image_id": image_id, "file_name": f"{stem}.png", "segments_info": segments})
        for text in write_captions(rng, noticed(scene.names, segments)):
            captions.append({"id": len(captions) + 1, "image_id": image_id, "caption": text})
    common = {"info": {"description": f"Scenes drawn by ioid from seed {params.seed}"}, "images": images}
    listed = [{**category._asdict(), "isthing": int(category.isthing)} for category in categories.values()]
    panoptic = {**common, "annotations": entries, "categories": listed}
    storage.write_json(storage.join(root, "annotations/panoptic_demo.json"), panoptic)
    storage.write_json(storage.join(root, "annotations/captions_demo.json"), {**common, "annotations": captions})


def _save(url: str, pixels: np.ndarray, **options: Any) -> None:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, **options)
    storage.write_bytes(url, buffer.getvalue())
