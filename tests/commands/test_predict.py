import json
import subprocess
import sys

import pytest
from PIL import Image
from pycocotools.coco import COCO

from ioid.cli import main
from tests.tiny_models import sample

FIELDS = {"image_id", "file_name", "category_id", "bbox", "segmentation", "score", "interest", "is_ioi"}


@pytest.fixture
def predict(tiny_model, tmp_path):
    def run(*arguments):
        out = tmp_path / "photos/out"
        status = main(["predict", str(tmp_path / "photos"), "--out", str(out), "--model", str(tiny_model), *arguments])
        return status, *(json.loads((out / name).read_text()) for name in ("predictions.json", "errors.json"))

    return run


def add(tmp_path, *names):
    for name in names:
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(sample(0)["image"].numpy()).save(path, "PNG")
    return path


def test_the_output_is_a_results_list_that_pycocotools_loads(predict, tmp_path):
    add(tmp_path, "000042.jpg")
    status, entries, errors = predict("--all")
    assert (status, errors) == (0, [])
    assert all(entry.keys() == FIELDS for entry in entries)
    truth = COCO()
    truth.dataset = {"images": [{"id": 42}], "categories": [], "info": {}}
    truth.createIndex()
    assert len(truth.loadRes(str(tmp_path / "photos/out/predictions.json")).anns) == len(entries) > 0
    assert predict()[1] == [entry for entry in entries if entry["is_ioi"]]


def test_each_photo_has_an_id_and_a_picture_of_its_own(predict, tmp_path):
    names = ["1.jpg", "1.png", "a/1.jpg", "a/b/été 2.JPG", "[x].webp", "A.jpg", "A.jpg.jpg", "1.png.jpg"]
    add(tmp_path, *names)
    predict("--draw")
    _, entries, _ = predict("--all", "--draw")  # The first run's pictures are not taken for photos.
    ids = {entry["file_name"]: entry["image_id"] for entry in entries}
    assert sorted(ids) == sorted(names)
    assert len(set(ids.values())) == len(list((tmp_path / "photos/out/pictures").rglob("*.jpg"))) == len(names)


def test_unreadable_files_are_listed_and_the_others_finish(predict, tmp_path):
    good = add(tmp_path, "good.png")
    good.with_name("empty.jpg").touch()
    good.with_name("cut.png").write_bytes(good.read_bytes()[:100])
    status, entries, errors = predict("--all")
    assert status == 1
    assert {entry["file_name"] for entry in entries} == {"good.png"}
    assert [error["file_name"] for error in errors] == ["cut.png", "empty.jpg"]


@pytest.mark.parametrize("name", ["predictions.json", "errors.json"])
def test_an_unrelated_file_is_not_overwritten(tiny_model, tmp_path, capsys, name):
    (tmp_path / name).write_text('{"mine": 1}')
    assert main(["predict", str(add(tmp_path, "a.png")), "--out", str(tmp_path), "--model", str(tiny_model)]) == 2
    assert name in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_a_missing_path_stops_before_anything_is_written(tmp_path, capsys):
    assert main(["predict", str(tmp_path / "nowhere"), "--out", str(tmp_path / "out")]) == 2
    assert "nowhere: no such file or folder" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_help_imports_nothing_heavy():
    script = "import sys, ioid.cli; print({'torch', 'numpy', 'pyarrow', 'fsspec'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_folder_of_the_users_own_pictures_is_read_and_never_drawn_into(tiny_model, tmp_path, capsys):
    photo = add(tmp_path, "pictures/a.jpg")
    original, folder = photo.read_bytes(), str(tmp_path / "photos")
    arguments = ["predict", folder, "--out", folder, "--model", str(tiny_model)]
    assert main(arguments) == 0
    assert main([*arguments, "--draw"]) == 2
    assert "pictures was not written by ioid" in capsys.readouterr().err
    assert photo.read_bytes() == original
