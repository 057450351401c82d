"""Groups of drawn scenes, so that the stages run with no dataset."""

import numpy as np
from PIL import Image

from ioid import storage
from ioid.coco import masks
from ioid.coseg.groups import Groups, Member
from ioid.coseg.metrics import Truth
from ioid.demo.scenes import THINGS, draw_scene
from ioid.sources import Photo

CATEGORIES = ("car", "umbrella")
DOMINANCE = 0.75
"""The share of a scene's things, by area, that its group's category holds."""


def write_groups(root: storage.Location, size: int) -> Groups:
    groups: Groups = {name: [] for name in CATEGORIES}
    rng, image_id = np.random.default_rng(0), 0
    while wanted := [name for name, members in groups.items() if len(members) < size]:
        scene, image_id = draw_scene(rng), image_id + 1
        names, areas = np.array(["", *scene.names]), np.bincount(scene.id_map.ravel(), minlength=len(scene.names) + 1)
        for name in wanted:
            if areas[names == name].sum() > DOMINANCE * areas[np.isin(names, list(THINGS))].sum():
                photo = Photo(storage.join(root, name, f"{image_id}.png"), f"{image_id}.png", image_id)
                with storage.writing(photo.url) as file:
                    Image.fromarray(scene.pixels).save(file, "PNG")
                truth = Truth(masks.encode_segments(scene.id_map, np.flatnonzero(names == name).tolist()))
                groups[name].append(Member(photo, truth))
    return groups
