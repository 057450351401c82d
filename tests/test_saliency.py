import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ioid.saliency import saliency


def test_an_object_stands_out_from_a_background_of_two_colours():
    pixels = np.full((240, 320, 3), (90, 150, 230), np.uint8)
    pixels[150:] = (40, 140, 50)
    pixels[100:180, 60:140] = (220, 30, 30)
    found = saliency(pixels)
    assert found[110:170, 70:130].mean() > 0.8
    assert found[:, 180:].mean() < 0.2


def test_one_colour_has_no_salient_part():
    assert not saliency(np.full((50, 70, 3), 128, np.uint8)).any()


@settings(max_examples=15)
@given(st.integers(1, 60), st.integers(1, 300))
def test_any_size_gives_a_map_of_that_size_within_the_unit_range(height, width):
    found = saliency(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
    assert found.shape == (height, width)
    assert found.dtype == np.float32
    assert ((found >= 0) & (found <= 1)).all()
