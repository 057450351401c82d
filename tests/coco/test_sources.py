import json

import numpy as np
import pytest
from PIL import Image

from ioid.coco import masks
from ioid.coco.corpus import load_corpus
from ioid.coco.sources import DataParams, Source, read_source
from ioid.errors import InputError
from tests.coco_files import HEIGHT, WIDTH, documents, id_png, photo, thing, write, write_pixels

SCENES = [([thing("dog", 10, 20, 30, 40, id=0x030201), thing("cat", 50, 20, 10, 10, id=7)], ["A dog"]), ([], [])]


def read(folder, annotations, captions, damage=lambda: None, **settings):
    write(folder, annotations, captions)
    write_pixels(folder, documents(SCENES, panoptic=True)[0])
    damage()
    source = Source("images", "annotations.json", "captions.json", "train", **settings)
    return read_source(DataParams(str(folder), {"own": source}), "own")


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


@pytest.mark.parametrize(
    "content",
    [photo(format="PNG"), photo("L"), photo("CMYK"), photo(exif=turned()), photo(size=(HEIGHT, WIDTH), exif=turned())],
    ids=["PNG named jpg", "grey", "CMYK", "annotated as stored", "annotated upright"],
)
def test_odd_photos_and_images_without_segments_or_captions_pass(tmp_path, content):
    corpus = read(tmp_path, *documents(SCENES, True), lambda: (tmp_path / "images/photo1.jpg").write_bytes(content))
    assert (len(corpus.images), len(corpus.segments), len(corpus.captions)) == (2, 2, 1)


def test_an_id_is_red_plus_256_green_plus_65536_blue(tmp_path):
    Image.new("RGB", (1, 1), (1, 2, 3)).save(tmp_path / "ids.png")
    assert masks.read_panoptic(str(tmp_path / "ids.png")).item() == 1 + 256 * 2 + 65536 * 3


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("images/photo1.jpg", lambda f: f.write_bytes(photo()[:2000]), "photo1.jpg: the image is damaged"),
        ("images/photo1.jpg", lambda f: f.write_bytes(photo(size=(20, 10))), "it is 20 x 10 pixels, but .* 200 x 100"),
        ("images/photo2.jpg", lambda f: f.unlink(), "photo2.jpg: no such file"),
        ("annotations/photo2.png", lambda f: f.unlink(), "photo2.png: no such file"),
        ("annotations", lambda f: f.rename(f.with_suffix(".zip")), r"1 more are missing\)\. Unpack .*annotations.zip"),
        ("annotations/photo1.png", lambda f: id_png(SCENES[0][0][:1]).save(f), "no pixel of segment 7"),
        ("annotations/photo2.png", lambda f: id_png(SCENES[0][0][1:]).save(f), "has a segment 7, which .* not list"),
    ],
)
def test_a_file_that_disagrees_with_the_annotations_is_named_up_front(tmp_path, file, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, *documents(SCENES, True), lambda: change(tmp_path / file))


def test_what_the_file_leaves_out_is_measured(tmp_path):
    annotations, captions = documents(SCENES, True)
    del annotations["annotations"][0]["segments_info"][0]["bbox"]
    annotations["images"][1].update(width=None, height=None)
    corpus = read(tmp_path, annotations, captions)
    assert [corpus.segments[name][0].as_py() for name in ("x", "y", "width", "height")] == [10, 20, 30, 40]
    assert corpus.images["width"].to_pylist() == [WIDTH, WIDTH]


def test_masks_survive_parquet_and_a_box_stands_for_its_rectangle(tmp_path):
    annotations, captions = documents(SCENES)
    mask = np.random.default_rng(0).random((HEIGHT, WIDTH)) < 0.1
    annotations["annotations"][0]["segmentation"], annotations["annotations"][1]["segmentation"] = (
        masks.encode(mask),
        [],
    )
    read(tmp_path, annotations, captions).save(tmp_path / "saved")
    stored = load_corpus({"own": tmp_path / "saved"}, masks=True).segments["segmentation"].to_pylist()
    first, second = (masks.to_rle(json.loads(text), HEIGHT, WIDTH) for text in stored)
    assert (masks.decode(first) == mask).all()
    assert masks.bbox(second) == [50, 20, 10, 10]


def test_a_mask_of_another_size_is_refused(tmp_path):
    annotations, captions = documents(SCENES)
    annotations["annotations"][1]["segmentation"] = masks.encode(np.ones((5, 5), bool))
    with pytest.raises(InputError, match=r"annotation 7 of image 1: a mask has size \[5, 5\]"):
        read(tmp_path, annotations, captions)


def test_where_selects_images(tmp_path):
    corpus = read(tmp_path, *documents(SCENES), where={"id": 2})
    assert (corpus.images["image_id"].to_pylist(), len(corpus.segments), len(corpus.captions)) == ([2], 0, 0)
    with pytest.raises(InputError, match="no image with"):
        read(tmp_path, *documents(SCENES), where={"id": 3})
