"""The dataset card: what the labelled dataset holds, beside the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.categories import Category
from ioid.coco.sources import SPLITS

# Yu et al. 2019, section 3.
PAPER = {"labelled_images": 45_000, "instances_of_interest": 205_711, "per_image": 4.57}


@dataclass(frozen=True)
class Card:
    metrics: dict[str, Any]
    categories: list[dict[str, Any]]
    """Each category's segments and instances of interest, the most mentioned first."""
    per_image: list[dict[str, Any]]
    """How many images have each number of instances of interest."""


def describe(examples: pa.Table, categories: Sequence[Category]) -> Card:
    labelled, split = arrays.to_numpy(examples["labelled"]), arrays.to_numpy(examples["split"])
    segments = pc.list_flatten(examples["segments"])
    image = arrays.to_numpy(pc.list_parent_indices(examples["segments"]))
    is_ioi = arrays.to_numpy(pc.struct_field(segments, "is_ioi")) & labelled[image]
    row = arrays.positions(pc.struct_field(segments, "category_id"), pa.array([c.id for c in categories], pa.int32()))
    is_thing = np.array([c.isthing for c in categories], bool)[row]
    origin = pc.struct_field(segments, "origin")
    made_by = {name: arrays.to_numpy(pc.equal(origin, name)) for name in ("rule", "person", "source")}

    def count(images: np.ndarray) -> dict[str, float]:
        total, found = int((images & labelled).sum()), is_ioi & images[image]
        return {
            "images": int(images.sum()),
            "labelled_images": total,
            "segments": int((images & labelled)[image].sum()),
            "instances_of_interest": int(found.sum()),
            "per_image": round(int(found.sum()) / max(total, 1), 2),
            "things": int((found & is_thing).sum()),
            "stuff": int((found & ~is_thing).sum()),
            **{f"by_{name}": int((made & (images & labelled)[image]).sum()) for name, made in made_by.items()},
        }

    metrics = {"all": count(np.ones(len(examples), bool))} | {str(name): count(split == name) for name in SPLITS}
    present, marked = (np.bincount(row[rows], minlength=len(categories)).tolist() for rows in (labelled[image], is_ioi))
    by_category = [
        {"category": c.name, "kind": "thing" if c.isthing else "stuff", "segments": n, "instances_of_interest": m}
        for c, n, m in sorted(zip(categories, present, marked, strict=True), key=lambda item: -item[2])
    ]
    histogram = np.bincount(np.bincount(image[is_ioi], minlength=len(examples))[labelled], minlength=1).tolist()
    per_image = [{"instances_of_interest": number, "images": images} for number, images in enumerate(histogram)]
    return Card({**metrics, "paper": PAPER}, by_category, per_image)
