import json

import numpy as np
import pytest
from PIL import Image

from ioid.coco import masks
from ioid.coseg import drawn, groups
from ioid.errors import InputError


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        Image.fromarray(np.array(content, np.uint8)).save(path)


def summary(built):
    return {name: [(m.photo.image_id, len(m.truth.instances)) for m in members] for name, members in built.items()}


def test_coco_is_split_by_vocs_categories_and_mixed_photos_are_left_out(tmp_path):
    shown = {1: [4], 2: [4, 4], 3: [4, 1], 4: [22], 5: [22], 6: [1], 7: []}
    entries = [
        {"image_id": image, "category_id": category, "segmentation": [[0, 0, 4, 0, 4, 4]]}
        for image, categories in shown.items()
        for category in categories
    ]
    entries += [entries[0] | {"iscrowd": 1}, entries[0] | {"iscrowd": 1, "image_id": 7}]
    document = {
        "images": [{"id": id, "file_name": f"{id}.jpg", "width": 8, "height": 6} for id in shown],
        "annotations": [entry | {"id": id} for id, entry in enumerate(entries)],
        "categories": [{"id": id, "name": name} for id, name in ((1, "person"), (4, "motorcycle"), (22, "elephant"))],
    }
    for split in ("train2017", "val2017"):
        save(tmp_path / f"annotations/instances_{split}.json", json.dumps(document))
    with pytest.raises(InputError, match="no folder of photos"):
        groups.build("coco-voc", tmp_path)
    (tmp_path / "val2017").mkdir()
    built = groups.build("coco-voc", tmp_path, 2)
    assert summary(built) == {"motorcycle": [(1, 1), (2, 2)]}
    assert len(built["motorcycle"][0].truth.crowds) == 1
    assert built["motorcycle"][0].photo.url == f"{tmp_path}/val2017/1.jpg"
    assert summary(groups.build("coco-nonvoc", tmp_path, 2)) == {"elephant": [(4, 1), (5, 1)]}
    with pytest.raises(InputError, match="no category of coco-voc has 10 photos"):
        groups.build("coco-voc", tmp_path)


def test_voc12_is_read_from_its_two_kinds_of_png(tmp_path):
    for name, classes in (("2007_000032", [0, 19, 19, 255]), ("2008_000001", [0, 19, 15, 255])):
        save(tmp_path / f"SegmentationObject/{name}.png", [[0, 1, 2, 255]])
        save(tmp_path / f"SegmentationClass/{name}.png", [classes])
    built = groups.build("voc12", tmp_path, 1)
    assert summary(built) == {"train": [(2007000032, 2)]}
    assert built["train"][0].photo.url == f"{tmp_path}/JPEGImages/2007_000032.jpg"


def test_soc_is_read_from_its_coloured_pngs_and_lists_of_names(tmp_path):
    for name, text in (("COCO_train2014_000000000009", "1 teddy bear\r\n2 teddy bear\r\n"), ("x_5", "dog\ncat\n")):
        save(tmp_path / f"ValSet/Instance gt/gt/{name}.png", [[(0, 0, 0), (255, 0, 0), (0, 255, 0)]])
        save(tmp_path / f"ValSet/Instance gt/Instance name/{name}.txt", text)
    built = groups.build("soc", tmp_path, 1)
    assert summary(built) == {"teddy bear": [(9, 2)]}
    assert built["teddy bear"][0].photo.url == f"{tmp_path}/ValSet/Imgs/COCO_train2014_000000000009.jpg"


@pytest.mark.parametrize("dataset", ["folders", "coco-voc", "voc12", "soc"])
def test_a_wrong_root_names_what_it_lacks(tmp_path, dataset):
    with pytest.raises(InputError, match=r"it has no .*\*"):
        groups.build(dataset, tmp_path)


def test_drawn_groups_survive_their_file(tmp_path):
    built = drawn.write_groups(tmp_path, 2)
    assert [len(members) for members in built.values()] == [2, 2]
    assert all(masks.area(member.truth.instances[0]) for members in built.values() for member in members)
    groups.write(tmp_path / "groups.json", built)
    assert groups.read(tmp_path / "groups.json") == built
