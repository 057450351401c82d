import io
import json
import shutil

import fsspec
import numpy as np
import pytest
from PIL import Image

import ioid
from tests.tiny_models import sample

PIXELS = sample(0)["image"].numpy()


@pytest.fixture(scope="module")
def predictor(tiny_model):
    return ioid.load(tiny_model, device="cpu")


def summary(found):
    assert len(found)
    return found.names, found.rles, found.interest.round(4).tolist()


def test_every_kind_of_input_gives_the_same_result(predictor, tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "a.png")
    fsspec.filesystem("memory").pipe("/photos/a.png", path.read_bytes())
    expected = summary(predictor(PIXELS))
    for source in (path, str(path), path.read_bytes(), Image.open(path), "memory://photos/a.png"):
        assert summary(predictor(source)) == expected
    for collection in (tmp_path, f"{tmp_path}/*.png", "memory://photos", [path]):
        assert [summary(found) for found in predictor(collection)] == [expected]


def test_a_stream_keeps_its_order_across_shapes_and_failures(predictor):
    photos = [b"junk" if n % 9 == 4 else np.zeros((30 + n % 3 * 40, 50 + n, 3), np.uint8) for n in range(70)]
    sizes = [None if isinstance(result, ioid.Failure) else result.size for result in predictor.stream(iter(photos))]
    assert sizes == [None if isinstance(photo, bytes) else photo.shape[1::-1] for photo in photos]


@pytest.mark.parametrize("size", [(1, 1), (3000, 20), (1, 500)])
def test_masks_have_the_size_of_even_an_odd_photo(predictor, size):
    found = predictor(Image.fromarray(PIXELS).resize(size))
    assert found.masks.shape[1:] == size[::-1]
    assert found.masks.any((1, 2)).all()
    assert found.plot().mode == "RGB"


def test_results_are_ranked_and_filter_draw_and_convert(predictor):
    found = predictor(PIXELS)
    assert found.interest.tolist() == sorted(found.interest, reverse=True)
    assert found.masks.sum(0).max() == 1
    odd = np.arange(len(found)) % 2 == 1
    assert found[odd].names == found.names[1::2]
    assert found[odd & False].to_coco() == []
    assert Image.open(io.BytesIO(found._repr_png_())).size == found.plot().size
    detections = found.to_supervision()
    assert np.array_equal(detections.mask, found.masks)
    assert detections.class_id.tolist() == [entry["category_id"] for entry in found.to_coco()]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.jpg", "missing.jpg: no such file"),
        (np.zeros((4, 4, 3)), "must be uint8"),
        (3, "not int"),
        (b"", "empty"),
    ],
)
def test_bad_input_names_its_cause(predictor, source, message):
    with pytest.raises(ioid.InputError, match=message):
        predictor(source)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "its format is 99"), ({"extra": 1}, "extra: unknown key"), ({"threshold": None}, "no selector")],
)
def test_a_model_folder_that_cannot_be_used_says_why(tiny_model, tmp_path, change, message):
    description = shutil.copytree(tiny_model, tmp_path / "model") / "model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    with pytest.raises(ioid.InputError, match=message):
        ioid.load(description.parent)
