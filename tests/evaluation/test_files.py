"""`ioid evaluate`, on files."""

import io
import json

import fsspec
import numpy as np
import pytest
from PIL import Image

from ioid import cli, sources, storage
from ioid.coco import masks

PERSON, DOG, GRASS = 1, 18, 193
CATEGORIES = [(PERSON, "person", 1), (DOG, "dog", 1), (GRASS, "grass-merged", 0)]
SEGMENTS = [(5, PERSON, True), (300, PERSON, False), (70000, DOG, True), (9, GRASS, True)]
ID_MAP = np.repeat([id for id, *_ in SEGMENTS], 5).astype("<u4")[None].repeat(8, 0)
EXPECTED = {"precision": 200 / 3, "recall": 100 / 3, "f": 325 / 6, "recall_star": 200 / 3, "f_star": 200 / 3}


def entry(segment, category_id, **more):
    return {"image_id": 7, "category_id": category_id, "segmentation": masks.encode(segment == ID_MAP), **more}


@pytest.fixture
def predictions():
    """Two hits, a false selection, and an instance of interest that is extracted but not selected."""
    return [entry(5, PERSON), entry(9, GRASS, is_ioi=True), entry(300, PERSON), entry(70000, DOG, is_ioi=False)]


@pytest.fixture
def truth(tmp_path):
    """Two images that look alike. Nothing is predicted for the second."""
    for name in ("7.png", "8.png"):
        Image.fromarray(ID_MAP.view(np.uint8).reshape(8, 20, 4)[..., :3]).save(tmp_path / name)
    segments = [{"id": id, "category_id": kind, "area": 40, "is_ioi": is_ioi} for id, kind, is_ioi in SEGMENTS]
    return {
        "images": [
            {"id": id, "file_name": name, "width": 20, "height": 8} for id, name in [(7, "a.jpg"), (8, "b.jpg")]
        ],
        "annotations": [{"image_id": id, "file_name": f"{id}.png", "segments_info": segments} for id in (7, 8)],
        "categories": [{"id": id, "name": name, "isthing": isthing} for id, name, isthing in CATEGORIES],
    }


@pytest.fixture
def evaluate(tmp_path, truth, capsys):
    """Gives what the command printed, parsed if it is JSON, or its message if it failed."""

    def run(predictions, folder=tmp_path, options=("--json",)):
        storage.write_json(tmp_path / "truth.json", truth)
        text = predictions if isinstance(predictions, str) else json.dumps(predictions)
        (tmp_path / "pred.json").write_text(text)
        files = [f"--truth={tmp_path}/truth.json", f"--pred={tmp_path}/pred.json"]
        status = cli.main(["evaluate", *files, *options, *([f"--masks={folder}"] if folder else [])])
        out, error = capsys.readouterr()
        assert (status, bool(out), bool(error)) in [(0, True, False), (2, False, True)]
        return error or (json.loads(out) if options else out)

    return run


def test_scores_are_pooled_over_every_image_of_the_truth(evaluate, predictions):
    assert evaluate(predictions) == pytest.approx(EXPECTED)


def test_the_table_for_people(evaluate, predictions):
    lines = evaluate(predictions, options=()).splitlines()
    assert lines[0].startswith("2 images")
    assert lines[3].split() == ["F", "54.17", "0.0", "to", "66.7"]


def test_no_predictions_score_zero(evaluate):
    assert set(evaluate([]).values()) == {0}


def test_a_duplicate_is_a_false_selection(evaluate):
    assert evaluate([entry(5, PERSON)] * 2)["precision"] == 50


def test_results_for_other_images_are_ignored(evaluate, predictions):
    assert evaluate([*predictions, entry(5, PERSON, image_id=99, file_name="a.jpg")]) == pytest.approx(EXPECTED)


def test_polygons_plain_runs_and_numbers_as_text(evaluate, predictions):
    predictions[0].update(segmentation=[[0, 0, 5, 0, 5, 8, 0, 8]], image_id="7", is_ioi=1)
    predictions[1].update(segmentation={"size": [8, 20], "counts": [120, 40]}, category_id=193.0)
    predictions[3].update(is_ioi="false")
    assert evaluate(predictions) == pytest.approx(EXPECTED)


@pytest.mark.parametrize("name", ["beach.jpg", "0008.jpg"])
def test_ids_that_predict_made_from_names_find_their_images(evaluate, truth, predictions, tmp_path, name):
    (tmp_path / name).touch()
    [photo] = sources.list_photos([tmp_path / name])
    truth["images"][0]["file_name"] = f"photos/{name}"
    truth["annotations"][1]["segments_info"] = [
        s | {"is_ioi": s["id"] != 5} for s in truth["annotations"][1]["segments_info"]
    ]
    named = [item | {"image_id": photo.image_id, "file_name": name} for item in predictions]
    assert evaluate(named) == pytest.approx(EXPECTED)


def test_a_name_that_two_images_have_is_refused(evaluate, truth):
    truth["images"][0]["file_name"], truth["images"][1]["file_name"] = "a/1.jpg", "b/1.jpg"
    assert "2 images that it could be about" in evaluate([entry(5, PERSON, image_id=1, file_name="1.jpg")])


@pytest.mark.parametrize("declared", [2, 3])
def test_an_instances_file_needs_no_masks_and_does_not_judge_stuff(evaluate, truth, predictions, declared):
    truth["annotations"] = [entry(id, kind, id=id, is_ioi=is_ioi) for id, kind, is_ioi in SEGMENTS[:3]]
    del truth["categories"][declared:]
    scores = evaluate(predictions, folder=None)
    assert (scores["precision"], scores["recall"]) == (50, 50)


def test_masks_in_a_bucket(evaluate, predictions, tmp_path):
    for name in ("7.png", "8.png"):
        storage.write_bytes(f"memory://evaluate/{name}", (tmp_path / name).read_bytes())
    assert evaluate(predictions, folder="memory://evaluate") == pytest.approx(EXPECTED)
    fsspec.filesystem("memory").rm("evaluate", recursive=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": None}, 'entry 1: "image_id" is missing'),
        ({"category_id": 0}, "entry 1: category_id 0 is not a category"),
        ({"category_id": "dog"}, "entry 1: category_id 'dog' is not a whole number"),
        ({"is_ioi": "maybe"}, "entry 1: is_ioi 'maybe' is not true"),
        ({"segmentation": None}, "entry 1: a segmentation is missing"),
        ({"segmentation": [["a"] * 6]}, "entry 1: a polygon is not"),
        ({"segmentation": masks.encode(ID_MAP.T == 9)}, "entry 1: a mask has size [20, 8]"),
        ({"segmentation": {"size": 8, "counts": "5"}}, "entry 1: a mask has size 8"),
        ({"segmentation": {"size": [8, 20], "counts": "h35"}}, "entry 1: the counts of a mask are damaged"),
    ],
)
def test_a_bad_entry_is_named(evaluate, predictions, change, message):
    predictions[1] |= change
    assert f"pred.json: {message}" in evaluate(predictions)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid UTF-8 JSON"),
        ('[{"image_id": 7', "not valid UTF-8 JSON"),
        ({"annotations": []}, "not a COCO results file"),
        ([3], "entry 0: is not an object"),
        ([entry(5, PERSON, image_id=99)], "none of its images is in"),
    ],
)
def test_a_bad_results_file_is_named(evaluate, content, message):
    assert f"pred.json: {message}" in evaluate(content)


def test_a_panoptic_truth_needs_its_masks(evaluate, predictions, tmp_path):
    assert "--masks must give" in evaluate(predictions, folder=None)
    assert "elsewhere/7.png: no such file" in evaluate(predictions, folder=tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("size", "length", "message"),
    [
        ((20, 8), None, "it has no pixel of segment 5"),
        ((8, 20), None, "it has size (8, 20)"),
        ((20, 8), 45, "the image is damaged"),
    ],
)
def test_a_bad_png_is_named(evaluate, predictions, tmp_path, size, length, message):
    Image.new("RGB", size).save(buffer := io.BytesIO(), "PNG")
    (tmp_path / "8.png").write_bytes(buffer.getvalue()[:length])
    assert f"8.png: {message}" in evaluate(predictions)


def test_a_truth_without_labels_is_refused(evaluate, truth, predictions):
    del truth["annotations"][0]["segments_info"][1]["is_ioi"]
    assert 'annotations[0].segments_info[1]: "is_ioi" is missing' in evaluate(predictions)


def test_the_real_truth_scores_100_against_itself(real_data, tmp_path, capsys):
    folder, results = real_data / "coco-panoptic/annotations", []
    for image in storage.read_json(folder / "interest_val2017.json")["annotations"]:
        id_map = masks.read_panoptic(str(folder / "panoptic_val2017" / image["file_name"]))
        for segment in image["segments_info"]:
            results.append(
                segment | {"image_id": image["image_id"], "segmentation": masks.encode(id_map == segment["id"])}
            )
    storage.write_json(tmp_path / "pred.json", results)
    truth = [f"--truth={folder}/interest_val2017.json", f"--masks={folder}/panoptic_val2017"]
    assert cli.main(["evaluate", *truth, f"--pred={tmp_path}/pred.json", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == pytest.approx(dict.fromkeys(EXPECTED, 100))
