import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image
from skimage.measure import points_in_poly

from ioid.coco import masks
from ioid.review import pictures
from ioid.review.session import load_dataset
from tests.review.tiny import HEIGHT, WIDTH


@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))).filter(np.any))
def test_an_outline_holds_exactly_the_masks_pixels(mask):
    shape = pictures.outline(masks.encode(mask), [0, 0, 0, 0])
    centres = np.argwhere(np.ones_like(mask))[:, ::-1] + 0.5
    loops = [np.array(loop[1:].split(), float).reshape(-1, 2) for loop in shape["path"].split("z")[:-1]]
    inside = sum(points_in_poly(centres, loop).astype(int) for loop in loops) % 2
    assert (inside.reshape(mask.shape) == mask).all()
    assert mask[int(shape["anchor"][1]), int(shape["anchor"][0])]


def test_an_empty_mask_can_still_be_found():
    shape = pictures.outline(masks.encode(np.zeros((9, 9), bool)), [2, 4, 2, 2])
    assert shape == {"path": "M2 4h2v2h-2z", "box": [2, 4, 2, 2], "anchor": [3, 5]}


def test_a_photo_is_sent_as_it_was_annotated(project):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("CMYK", (HEIGHT, WIDTH)).save(project / "0.png", "JPEG", exif=exif)
    sent = Image.open(io.BytesIO(pictures.photo(load_dataset(project / "outputs"), 0)))
    assert (sent.size, sent.mode, dict(sent.getexif())) == ((WIDTH, HEIGHT), "RGB", {})
