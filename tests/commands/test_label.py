import copy
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

from ioid.cli import main
from ioid.coco.annotations import parse_annotations
from ioid.errors import InputError
from tests.coco_files import documents, thing, write

SCENES = [
    ([thing("dog", 10, 10, 40, 40, note="mine"), thing("cat", 90, 10, 30, 30)], ["A dog.", "A dog.", "A view."]),
    ([thing("cat", 10, 10, 40, 40)], ["A piano."]),
]


def run(folder, annotations, captions, *options, kind="--instances"):
    files = write(folder, annotations, captions)
    return main(
        ["label", kind, str(files[0]), "--captions", str(files[1]), "--out", str(folder / "out.json"), *options]
    )


@pytest.mark.parametrize("kind", ["--panoptic", "--instances"])
def test_writes_the_file_that_came_in_with_labels_and_without_dropped_images(tmp_path, kind):
    annotations, captions = documents(SCENES, panoptic=kind == "--panoptic")
    annotations["info"] = {"description": "Ünïcode"}
    assert run(tmp_path, annotations, captions, kind=kind) == 0
    expected = {**annotations, "ioid_interest_version": 1, "images": annotations["images"][:1]}
    expected["annotations"].pop()
    dog, cat = expected["annotations"][0].get("segments_info", expected["annotations"])
    dog.update(is_ioi=True, interest=0.6667)
    cat.update(is_ioi=False, interest=0)
    assert json.loads((tmp_path / "out.json").read_bytes()) == expected


def test_boxes_alone_and_the_reports(tmp_path, capsys):
    annotations, captions = documents(SCENES)
    for entry in annotations["annotations"]:
        del entry["segmentation"], entry["area"], entry["iscrowd"]
    links, unmatched = tmp_path / "links.parquet", tmp_path / "unmatched.csv"
    run(tmp_path, annotations, captions, "--max-unmatched", "1", "--links", str(links), "--unmatched", str(unmatched))
    assert [entry["is_ioi"] for entry in COCO(tmp_path / "out.json").anns.values()] == [True, False, False]
    assert pq.read_table(links)["chosen"].to_pylist() == [[1], [1]]
    assert '"piano",1' in unmatched.read_text()
    assert "1 instances of interest in 2 of 2 images" in capsys.readouterr().err


@pytest.mark.parametrize("scenes", [[], [([], [])], [([], ["A dog."])], [([thing("dog", 0, 0, 0, 0)], [" "])]])
def test_files_with_nothing_to_label(tmp_path, scenes):
    assert run(tmp_path, *documents(scenes)) == 0
    assert json.loads((tmp_path / "out.json").read_bytes())["images"] == []


def test_never_overwrites_an_input(tmp_path, capsys):
    (tmp_path / "link").symlink_to(tmp_path)
    assert run(tmp_path, *documents(SCENES), "--out", str(tmp_path / "link/captions.json")) == 2
    assert "which is also --captions" in capsys.readouterr().err
    assert json.loads((tmp_path / "captions.json").read_text()) == documents(SCENES)[1]


def test_swapped_files_are_named_and_nothing_is_written(tmp_path, capsys):
    assert run(tmp_path, *documents(SCENES)[::-1]) == 2
    assert "annotations.json: holds captions" in capsys.readouterr().err
    assert not (tmp_path / "out.json").exists()


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:4]) if isinstance(value, list) else ()
    return [found for key, child in children for found in [(*path, key), *places(child, (*path, key))]]


ODD = [None, "", "x", -1, 0, 1.5, 2**40, 1e300, True, [], {}, [[1]], ["x"] * 4, {"a": 1}, [None]]


@given(st.booleans(), st.booleans(), st.randoms(use_true_random=False))
def test_any_one_wrong_value_is_read_or_refused_by_name(panoptic, boxless, random):
    clean = documents(SCENES, panoptic)[0]
    if boxless and not panoptic:
        del clean["annotations"][0]["bbox"]
    for path in random.sample(places(clean), 10):
        parent = document = copy.deepcopy(clean)
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = random.choice(ODD)
        try:
            outcome = parse_annotations("file.json", document).url
        except InputError as error:
            outcome = str(error)
        assert outcome.startswith("file.json")
