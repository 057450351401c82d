import numpy as np
import pytest

from ioid.coco import masks
from ioid.coco.annotations import parse_annotations
from ioid.coco.categories import COCO_CATEGORIES, Category, merge
from ioid.errors import InputError
from tests.coco_files import HEIGHT, WIDTH, documents, thing

SCENES = [([thing("dog", 10, 20, 30, 40), thing("cat", 50, 20, 10, 10)], []), ([], [])]


def rectangle():
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[20:60, 10:40] = True
    return mask


def runs():
    pixels = rectangle().ravel("F")
    edges = np.flatnonzero(np.diff(pixels, prepend=False, append=True))
    return {"size": [HEIGHT, WIDTH], "counts": np.diff(edges, prepend=0).tolist()}


@pytest.mark.parametrize("segmentation", [[[10, 20, 40, 20, 40, 60, 10, 60]], runs(), masks.encode(rectangle())])
def test_a_missing_box_and_area_come_from_polygons_or_either_kind_of_rle(segmentation):
    document = documents(SCENES)[0]
    document["annotations"][0] = {"id": 1, "image_id": 1, "category_id": 18, "segmentation": segmentation}
    segment = parse_annotations("f", document).segments.to_pylist()[0]
    assert [segment[name] for name in ("x", "y", "width", "height", "area")] == [10, 20, 30, 40, 1200]


def test_numbers_may_be_written_as_text_or_with_a_point():
    document = documents(SCENES)[0]
    clean = parse_annotations("f", document).segments
    document["annotations"][0].update(id="1", image_id=1.0, category_id="18", iscrowd=False)
    assert parse_annotations("f", document).segments == clean


def test_segment_ids_need_to_be_unique_only_within_an_image():
    found = parse_annotations("f", documents([SCENES[0], SCENES[0], SCENES[1]], panoptic=True)[0])
    assert (found.segments["image"].to_pylist(), found.segments["id"].to_pylist()) == ([0, 0, 1, 1], [1, 2, 1, 2])


def test_cvats_painted_masks_are_not_crowds():
    document = documents(SCENES)[0]
    document["annotations"][0].update(segmentation=runs(), iscrowd=1, attributes={"occluded": False})
    document["annotations"][1].update(segmentation=runs(), iscrowd=1)
    assert parse_annotations("f", document).segments["iscrowd"].to_pylist() == [False, True]


def test_roboflows_project_is_not_a_category():
    document = documents([([thing("dog", 0, 0, 5, 5)], [])], categories=[Category(1, "dog", True)])[0]
    document["categories"] = [
        {"id": 0, "name": "pets", "supercategory": "none"},
        {"id": 1, "name": "dog", "supercategory": "pets"},
    ]
    assert parse_annotations("f", document).categories == [Category(1, "dog", True)]


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("annotations", {"image_id": 9}, r'annotations\[1\]: image_id 9 is not among the file\'s "images"'),
        ("annotations", {"category_id": 12}, 'category_id 12 is not among the file\'s "categories"'),
        ("annotations", {"id": 1}, "id 1 is used twice in one image"),
        ("annotations", {"bbox": [1, 2, 3]}, "is not x, y, width and height"),
        ("annotations", {"bbox": None, "segmentation": None}, 'neither a "bbox" nor a "segmentation"'),
        ("images", {"id": 1}, "id 1 is used by an earlier image"),
        ("images", {"id": "a.jpg"}, "id 'a.jpg' is not a whole number"),
        ("images", {"width": 0}, "width 0 is not positive"),
        ("categories", {"id": 1}, "id 1 is used by an earlier category"),
    ],
)
def test_a_fault_is_named_with_its_place(section, change, message):
    document = documents(SCENES)[0]
    document[section][1].update(change)
    with pytest.raises(InputError, match=message):
        parse_annotations("f", document)


def test_a_panoptic_segment_is_never_numbered_zero():
    with pytest.raises(InputError, match=r"segments_info\[0\]: id 0 cannot be"):
        parse_annotations("f", documents([([thing("dog", 0, 0, 5, 5, id=0)], [])], panoptic=True)[0])


def test_categories_merge_by_name_whatever_their_ids():
    things = [category for category in COCO_CATEGORIES if category.isthing]
    merged, (coco, own) = merge([things, [Category(1, "Traffic_Light", True), Category(2, "forklift", True)]])
    assert (len(merged), coco[1], own) == (134, 1, {1: 10, 2: 201})
    assert merged[80] == Category(201, "forklift", True)
