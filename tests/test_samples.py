import io

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ioid import samples
from ioid.coco import masks
from ioid.coco.upscale import upscale
from ioid.errors import InputError
from ioid.samples import View
from tests.tiny_models import CATEGORIES, SIZE


def example():
    """A red person on black."""
    mask = np.zeros((60, 90), bool)
    mask[20:50, 30:50] = True
    segment = {"category_id": 1, "iscrowd": False, "is_ioi": True, "segmentation": orjson.dumps(masks.encode(mask))}
    row = {"image_id": 7, "image_url": "a.png", "mask_url": None, "width": 90, "height": 60, "stuff_mentions": []}
    return row | {"segments": [segment]}, Image.fromarray(mask[..., None] * np.uint8([255, 0, 0]))


def turned(photo, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    photo.save(file, "PNG", exif=exif)
    return file.getvalue()


@given(st.integers(0, 50))
def test_pixels_masks_and_boxes_stay_aligned_in_every_view(number):
    row, photo = example()
    view = View.of(row, number, SIZE)
    target, red = samples.target(row, view, CATEGORIES), view.pixels(photo)[..., 0] > 127
    inside = target["id_map"] == 1
    assert (inside & red).sum() > 0.9 * (inside | red).sum()
    left, top, right, bottom = np.round(target["boxes"][0] * [*view.size, *view.size]).astype(int)
    assert inside[top:bottom, left:right].all()
    assert inside.sum() == (right - left) * (bottom - top)


def test_a_rotated_photo_is_read_as_it_was_annotated():
    row, photo = example()
    annotated_upright = turned(photo.transpose(Image.Transpose.ROTATE_90), 6)
    assert samples.decode_photo(row, annotated_upright).tobytes() == photo.tobytes()
    assert samples.decode_photo(row, turned(photo, 6)).tobytes() == photo.tobytes()


def test_a_photo_of_another_size_than_its_masks_is_refused():
    row, photo = example()
    with pytest.raises(InputError, match=r"a\.png: it has size \(45, 30\)"):
        samples.decode_photo(row, turned(photo.reduce(2), 1))


@given(st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 70))
def test_upscaled_masks_follow_the_id_map_and_never_overlap(seed, width, height):
    id_map = np.random.default_rng(seed).integers(1, 4, (4, 5), np.uint8).repeat(3, 0).repeat(3, 1)
    ids = np.unique(id_map)
    found = np.array([masks.decode(upscale(id_map, id, (width, height))) for id in ids])
    assert found.sum(0).max() <= 1
    for id, mask in zip(ids, found, strict=True):
        vote = np.asarray(Image.fromarray((id_map == id) * np.uint8(255)).resize((width, height), Image.BILINEAR))
        assert mask[vote > 135].all()
        assert not mask[vote < 120].any()
        assert np.array_equal(masks.decode(upscale(id_map, id, (15, 12))), id_map == id)
