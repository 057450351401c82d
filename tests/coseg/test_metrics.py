import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid.coco import masks
from ioid.coseg.metrics import Truth, average_precision, corloc


def strip(start, stop):
    mask = np.zeros((4, 100), bool)
    mask[:, start:stop] = True
    return masks.encode(mask)


A, B, C = strip(0, 20), strip(30, 50), strip(60, 80)


def test_precision_is_interpolated_over_the_whole_group():
    # Hit, duplicate, hit, hit: precisions 1, 2/3 and 3/4 become 1, 3/4 and 3/4, over four instances.
    found = [[(A, 0.9), (A, 0.8), (B, 0.6)], [(A, 0.7)]]
    assert average_precision([Truth([A, B]), Truth([A, C])], found, 0.5) == pytest.approx(62.5)


def test_the_overlap_must_exceed_the_threshold():
    assert [average_precision([Truth([A])], [[(strip(0, 10), 1)]], t) for t in (0.25, 0.5)] == [100, 0]


def test_a_crowd_is_neither_missed_nor_a_false_alarm():
    found = [[(B, 0.9), (A, 0.5)]]
    assert average_precision([Truth([A], [strip(25, 100)])], found, 0.5) == 100
    assert average_precision([Truth([A])], found, 0.5) == 50


def test_corloc_takes_the_best_mask_of_each_photo_that_has_an_instance():
    truths = [Truth([A, B]), Truth([A]), Truth([A]), Truth([])]
    assert corloc(truths, [[(C, 0.1), (B, 0.9)], [(A, 0.1), (B, 0.9)], [], [(A, 1)]]) == pytest.approx(100 / 3)


@given(st.lists(st.tuples(st.integers(0, 70), st.floats(0.1, 1)), max_size=6))
def test_a_mask_ranked_last_never_lowers_precision(spans):
    truth, found = [Truth([A, B, C])], [(strip(start, start + 20), score) for start, score in spans]
    assert 0 <= average_precision(truth, [found], 0.5) <= average_precision(truth, [[*found, (A, 0)]], 0.5) <= 100
