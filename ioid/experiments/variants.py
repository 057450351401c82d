"""Rows of the scenes table with one input changed: fewer instances, the true instances, or another interest map."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import torch

from ioid import samples, scenes
from ioid.models.cin import GRID, Cin
from ioid.models.structures import Features, Panoptic, Scene, SceneLabels
from ioid.samples import Row, View

MAX_INSTANCES = 255
"""An id map is uint8."""
QUALITIES = 3


def with_categories(row: Row, category_ids: Collection[int]) -> Row:
    """As if the extractor knew only these categories. The truth stays whole, so the others count as missed."""
    kept = [instance["category_id"] in category_ids for instance in row["instances"]]
    keep, places = torch.tensor(kept, dtype=torch.bool), {int(old): new for new, old in enumerate(np.flatnonzero(kept))}
    scene, labels = scenes.read_scene(row["scene"])
    scene = Scene.stack([replace(scene, areas=scene.areas * keep)]).item(0)
    labels = SceneLabels.unpack({name: values[keep] for name, values in labels.pack().items()})
    return {
        **row,
        "instances": [row["instances"][place] for place in places],
        "wanted": [
            {**item, "match": places.get(item["match"], -1)}
            | ({} if item["category_id"] in category_ids else {"fault": "not_detected"})
            for item in row["wanted"]
        ],
        "scene": scenes.write_scene(scene, labels),
    }


def with_interest(row: Row, interest: bytes) -> Row:
    """`interest` is a map of `ioid.experiments.maps`."""
    scene, labels = scenes.read_scene(row["scene"])
    values = torch.frombuffer(bytearray(interest), dtype=torch.uint8).view(GRID, GRID)
    return {**row, "scene": scenes.write_scene(replace(scene, interest=values), labels)}


def true_scene(example: Row, cin: Cin, features: Features) -> Row:
    """The row that a perfect extractor would give. `features` are the photo's, as a batch of one."""
    size, categories = (example["width"], example["height"]), cin.config.categories
    target = samples.target(example, View((0, 0, *size), False, size), categories)
    id_map = np.where(target["id_map"] > MAX_INSTANCES, 0, target["id_map"]).astype(np.uint8)
    classes, boxes = (torch.from_numpy(target[name][:MAX_INSTANCES]) for name in ("classes", "boxes"))
    areas = torch.from_numpy(np.bincount(id_map.ravel(), minlength=len(classes) + 1)[1:] / id_map.size).float()
    sure = torch.ones(len(classes), QUALITIES)
    found = Panoptic.stack([Panoptic(torch.from_numpy(id_map), classes, sure[:, 0], boxes, areas, sure)])
    scene = cin.scene(features, found.to(features[cin.described_level].device))
    return scenes.scene_row(example, id_map, scene.to("cpu"), 0, categories)
