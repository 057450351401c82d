from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ioid.coco import masks
from ioid.coseg import ranking


def strip(start, stop):
    mask = np.zeros((4, 100), bool)
    mask[:, start:stop] = True
    return masks.encode(mask)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_ranking_equals_a_loop_over_its_formula(seed):
    torch.manual_seed(seed)
    responses, saliency, proposals = 1e-4 * torch.rand(2, 12, 14), torch.rand(12, 14), torch.rand(3, 12, 14) > 0.98
    proposals[0, 2:11, 3:12] = proposals[1, :7, :8] = True
    expected = torch.zeros(2, 3)
    for peak, index, y, x in product(range(2), range(3), range(12), range(14)):
        window = proposals[index, max(0, y - 2) : y + 3, max(0, x - 2) : x + 3]
        inside, contour = bool(proposals[index, y, x]), bool(window.any() and not window.all())
        heat = responses[peak, y, x] * saliency[y, x]
        expected[peak, index] += 0.8 * heat * inside + heat * contour - 1e-5 * (1 - saliency[y, x]) * inside
    torch.testing.assert_close(ranking.rank(responses, saliency, proposals), expected, rtol=1e-4, atol=1e-9)


def test_each_peak_gives_one_instance_and_overlaps_are_suppressed():
    proposals = [strip(0, 30), strip(5, 35), strip(50, 70), strip(80, 90)]
    scores = torch.tensor([[0.5, 0, 0, 0.375], [0, 0.75, 0, 0], [-1, -1, -0.25, -1]])
    assert ranking.select(scores, proposals) == [(1, 0.75), (2, -0.25)]


def test_a_part_of_a_better_mask_falls_behind_a_separate_one():
    chosen = ranking.select(
        torch.tensor([0.9, 0.8, 0.5]).diag(), [strip(0, 50), strip(0, 10), strip(60, 70)], nested=0.5
    )
    assert [index for index, _ in chosen] == [0, 2, 1]
    assert chosen[2][1] == pytest.approx(0.4)


@given(st.lists(st.tuples(st.integers(0, 80), st.integers(0, 20), st.floats(0, 1)), max_size=8), st.floats(0, 1))
def test_what_is_kept_is_sorted_and_overlaps_little(spans, nested):
    proposals = [strip(start, start + length) for start, length, _ in spans]
    chosen = ranking.select(torch.tensor([score for *_, score in spans]).diag(), proposals, nested=nested)
    scores, kept = [score for _, score in chosen], [proposals[index] for index, _ in chosen]
    assert scores == sorted(scores, reverse=True)
    assert all(map(masks.area, kept))
    assert (np.triu(masks.iou(kept, kept), 1) <= 0.4).all()
