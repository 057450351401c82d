import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ioid.coco import masks
from ioid.evaluation import outcomes
from ioid.evaluation.matching import Segments, assign, assign_selected, overlaps
from ioid.evaluation.metrics import Counts

IOUS = arrays(float, st.tuples(st.integers(0, 5), st.integers(0, 5)), elements=st.sampled_from([0, 0.5, 0.6, 0.7, 1]))
PICTURES = st.lists(st.tuples(arrays(bool, (3, 4)), st.integers(1, 2)), max_size=4)


def strips(*spans):
    """Each span is a start, an end and a category, in an image of one row."""
    places = np.arange(40)[None]
    return Segments([masks.encode((places >= a) & (places < b)) for a, b, _ in spans], [span[2] for span in spans])


@pytest.mark.parametrize(("found", "match"), [((0, 5, 1), -1), ((0, 6, 1), 0), ((0, 10, 2), -1)])
def test_a_match_has_the_same_category_and_iou_above_a_half(found, match):
    assert assign(overlaps(strips(found), strips((0, 10, 1)))).tolist() == [match]


def test_the_largest_iou_takes_the_match():
    assert assign(overlaps(strips((0, 7, 1), (0, 9, 1), (0, 8, 1)), strips((0, 10, 1)))).tolist() == [1]


def test_one_detection_cannot_match_two_true_instances():
    assert assign(overlaps(strips((0, 10, 1)), strips((0, 8, 1), (0, 9, 1)))).tolist() == [-1, 0]


def test_an_unselected_detection_takes_no_match_away():
    iou = overlaps(strips((0, 10, 1), (0, 7, 1), (20, 30, 1)), strips((0, 10, 1), (20, 30, 1), (30, 40, 1)))
    matches, extracted = assign_selected(iou, np.array([False, True, False]))
    assert (matches.tolist(), extracted.tolist()) == ([0, -1, -1], [True, True, False])


@given(PICTURES, PICTURES)
def test_overlaps_agree_with_counting_pixels(found, truth):
    sides = [Segments([masks.encode(mask) for mask, _ in side], [id for _, id in side]) for side in (found, truth)]
    expected = [[(a & b).sum() / max(1, (a | b).sum()) * (i == j) for b, j in truth] for a, i in found]
    assert overlaps(*sides) == pytest.approx(np.reshape(expected, (len(found), len(truth))))


@given(IOUS)
def test_matches_are_one_to_one_and_leave_no_pair_over(iou):
    matches = assign(iou)
    used = matches[matches >= 0]
    assert len(set(used)) == len(used)
    assert (iou[used, matches >= 0] > 0.5).all()
    assert not (np.delete(iou, used, 0)[:, matches < 0] > 0.5).any()


def test_each_instance_gets_its_fate():
    wanted = strips((0, 5, 1), (5, 10, 1), (10, 15, 1), (15, 25, 1), (25, 30, 1))
    found = strips((0, 5, 1), (5, 10, 1), (10, 15, 2), (15, 18, 1), (30, 40, 1))
    selected, correct = np.array([1, 0, 1, 0, 1], bool), np.array([1, 1, 0, 0, 1], bool)
    assert outcomes.breakdown(outcomes.compare(found, wanted), selected, correct) == dict.fromkeys(outcomes.FATES, 1)


def test_instances_that_the_truth_cannot_judge_are_not_counted():
    outcome = outcomes.Outcome(np.array([True, True, False]), np.array([0, -1]))
    assert outcome.count(np.ones(3, bool)) == Counts(2, 1, 2, 1)


def test_the_chosen_threshold_parts_hits_from_misses():
    outcome, interest = outcomes.Outcome(np.ones(4, bool), np.array([0, 1])), np.array([0.9, 0.7, 0.3, 0.1])
    assert 0.4 <= outcomes.best_threshold([outcome], [interest]) <= 0.6
    sweep = {row["threshold"]: (row["precision"], row["recall"]) for row in outcomes.sweep([outcome], [interest])}
    assert (sweep[0.05], sweep[0.7], sweep[0.8]) == ((50, 100), (100, 100), (100, 50))
