"""A dataset of COCO's size and layout, made by varying the sample's annotations and val2017's captions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.photos import DATA
from ioid import storage
from ioid.coco.interest import write_in_parts

IMAGES, CAPTIONS = 123_287, 616_000
_PIECE = re.compile(r" (?=(?:in|on|at|with|near|next to|under|by) )")


def write_corpus(folder: Path, kind: str, images: int) -> tuple[Path, Path]:
    """The annotation file, `panoptic` or `instances`, and the captions file. No two captions are the same."""
    names = {
        "panoptic": (
            "coco-panoptic/annotations/panoptic_train2017.json",
            "coco-panoptic/annotations/captions_train2017.json",
        ),
        "instances": ("coco-things/instances.json", "coco-things/captions.json"),
    }
    document, described = (storage.read_json(DATA / name) for name in names[kind])
    entries, texts = defaultdict(list), defaultdict(list)
    for entry in document["annotations"]:
        entries[entry["image_id"]].append(entry)
    for entry in described["annotations"]:
        texts[entry["image_id"]].append(entry["caption"].strip(" .\n"))
    models = [image for image in document["images"] if image["id"] in texts]
    copies = [models[id % len(models)] for id in range(images)]
    listed = [_image(id, model) for id, model in enumerate(copies)]

    def annotations() -> Iterator[dict[str, Any]]:
        for id, model in enumerate(copies):
            # COCO has 7.3 things an image, and the sample 10.8.
            for n, entry in enumerate(entries[model["id"]]):
                if kind == "panoptic":
                    yield {**entry, "image_id": id, "file_name": f"{id:012d}.png"}
                elif n < 11:
                    yield {**entry, "image_id": id, "id": id * 100 + n}

    def captions() -> Iterator[dict[str, Any]]:
        """Each starts as one of its image's own, and ends as any of val2017's does."""
        others = storage.read_json(DATA / "captions_val2017.json")["annotations"]
        endings = sorted({" ".join(pieces[1:]) for c in others if (pieces := _PIECE.split(c["caption"].strip()))[1:]})
        rng, seen = np.random.default_rng(0), set[str]()
        for n in range(images * CAPTIONS // IMAGES):
            own = texts[copies[n % images]["id"]]
            start = _PIECE.split(own[n // images % len(own)])[0]
            while (text := f"{start} {endings[rng.integers(len(endings))]}") in seen:
                pass
            seen.add(text)
            yield {"image_id": n % images, "id": n, "caption": text}

    files = folder / f"{kind}.json", folder / "captions.json"
    write_in_parts(files[0], {"images": listed, "categories": document["categories"]}, annotations())
    write_in_parts(files[1], {"images": listed}, captions())
    return files


def _image(id: int, model: dict[str, Any]) -> dict[str, Any]:
    return {"id": id, "file_name": f"{id:012d}.jpg", "width": model["width"], "height": model["height"]}
