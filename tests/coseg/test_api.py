import json

import numpy as np
import pytest
from PIL import Image

import ioid
from ioid.cli import main
from ioid.coseg import default, dino, sam
from ioid.coseg.files import ResultsFile
from ioid.coseg.settings import METHODS, Training
from ioid.errors import InputError


def block(number):
    return {"image_id": number, "bbox": [10 * number, 20, 40, 30], "score": 1 / number}


def write(path, value):
    path.write_text(json.dumps(value))
    return str(path)


@pytest.fixture
def truth(tmp_path):
    images = [{"id": 7 + n, "file_name": f"{n}.png", "width": 96, "height": 72} for n in (1, 2, 3)]
    outlines = {n: [[10 * n, 20, 10 * n + 40, 20, 10 * n + 40, 50, 10 * n, 50]] for n in (1, 2, 3)}
    entries = [{"id": n, "image_id": 7 + n, "category_id": 5, "segmentation": o} for n, o in outlines.items()]
    document = {"images": images, "annotations": entries, "categories": [{"id": 5, "name": "block"}]}
    return write(tmp_path / "truth.json", document)


@pytest.fixture(autouse=True)
def small_grids(monkeypatch):
    for name in ("BASE", "SMALL"):
        monkeypatch.setattr(dino, name, dino.Reading(**vars(getattr(dino, name)) | {"patches": 100}))
    monkeypatch.setattr(sam, "CELLS", 100)
    # Random weights are sure of nothing.
    monkeypatch.setattr(default, "LEAST_SCORE", 0)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_ranked_masks_at_each_photos_size(tiny, folder, method):
    photos = [Image.open(folder / "1.png"), (folder / "2.png").read_bytes(), np.zeros((300, 2), np.uint8)]
    training = Training(epochs=1) if method == "deepco3" else Training()
    results = ioid.cosegment(photos, method=method, weights=tiny, training=training)
    assert [result.masks.shape[1:] for result in results] == [(72, 96), (72, 96), (300, 2)]
    assert sum(map(len, results))
    for result in results:
        assert result.masks.any((1, 2)).all()
        assert np.isfinite(result.scores).all()
        assert (np.diff(result.scores) <= 0).all()


@pytest.mark.parametrize("method", ["default", "fast"])
def test_blank_photos_give_finite_scores(tiny, method):
    results = ioid.cosegment([Image.new("RGB", (1, 1))] * 2, method=method, weights=tiny)
    assert [bool(np.isfinite(result.scores).all()) for result in results] == [True, True]


def test_deepco3_ranks_the_proposals_that_it_is_given(tiny, folder, tmp_path):
    options = {"method": "deepco3", "weights": tiny, "training": Training(epochs=1)}
    results = ioid.cosegment(folder, proposals=write(tmp_path / "p.json", [block(n) for n in (1, 2, 3)]), **options)
    assert [result.boxes.tolist() for result in results] == [[[10 * n, 20, 10 * n + 40, 50]] for n in (1, 2, 3)]


def test_the_command_writes_everything_and_goes_on_past_a_bad_photo(folder, truth, tmp_path, capsys):
    (folder / "2.png").write_bytes(b"damaged")
    out = tmp_path / "out"
    assert main(["coseg", str(folder), "--out", str(out), "--method", "saliency", "--truth", truth]) == 1
    entries, boxes, errors = (json.loads((out / f"{n}.json").read_text()) for n in ("predictions", "boxes", "errors"))
    assert set(entries[0]) == {"image_id", "file_name", "category_id", "bbox", "segmentation", "score"}
    assert [box["image_id"] for box in boxes] == [1, 3]
    assert [error["file_name"] for error in errors] == ["2.png"]
    assert len(list(out.glob("pictures/*.jpg"))) == 2
    assert "mAP at 0.5 66.7, CorLoc 66.7" in capsys.readouterr().out


def test_another_methods_results_are_scored(folder, truth, tmp_path):
    results = write(tmp_path / "theirs.json", [block(1), block(2) | {"image_id": 99, "file_name": "2.png"}])
    assert main(["coseg", str(folder), "--out", str(tmp_path / "out"), "--results", results, "--truth", truth]) == 0
    assert json.loads((tmp_path / "out/scores.json").read_text())["ap50"] == pytest.approx(200 / 3)


def test_results_for_other_photos_are_refused(folder, tmp_path, capsys):
    results = write(tmp_path / "theirs.json", [block(9)])
    assert main(["coseg", str(folder), "--out", str(tmp_path / "out"), "--results", results]) == 2
    assert "none of its entries" in capsys.readouterr().err


@pytest.mark.parametrize(("kept", "message"), [(0, "no photos found"), (1, "at least 2 readable photos, but has 1")])
def test_too_few_photos_get_a_clear_error_and_no_output(folder, tmp_path, capsys, kept, message):
    for path in sorted(folder.iterdir())[kept:]:
        path.unlink()
    assert main(["coseg", str(folder), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_bad_input_names_its_cause(folder, tmp_path):
    for options, message in (
        ({"method": "best"}, "must be one of"),
        ({"proposals": "p.json"}, "are for deepco3"),
        ({"method": "deepco3", "proposals": write(tmp_path / "p.json", [block(1)])}, r"no proposal for 2\.png"),
        ({"results": ResultsFile(write(tmp_path / "s.json", [{"image_id": 1}]))}, "entry 0: a segmentation is missing"),
    ):
        with pytest.raises(InputError, match=message):
            ioid.cosegment(folder, **options)
    (folder / "4.png").touch()
    with pytest.raises(InputError, match=r"4\.png: the file is empty"):
        ioid.cosegment(folder)
