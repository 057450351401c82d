import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid.evaluation import metrics
from ioid.evaluation.metrics import Counts
from ioid.experiments import published

WHOLE_EXTRACTOR = {"CIN": published.CIN} | published.MAPS | published.SELECTORS
STARRED = WHOLE_EXTRACTOR | published.INSTANCES | published.THING_BASELINES | published.SYSTEMS
ROWS = STARRED | published.THRESHOLDS
WANTED, MISSED = 40_617, 16_046
"""The instances of interest in the paper's test set, and those that its extractor missed."""


@st.composite
def image_counts(draw):
    correct, false, unselected, missed = (draw(st.integers(0, 6)) for _ in range(4))
    return Counts(correct + false, correct, correct + unselected + missed, correct + unselected)


@pytest.mark.parametrize("name", ROWS)
def test_f_of_each_row_of_the_papers_tables(name):
    row = ROWS[name]
    assert metrics.f_score(row["precision"], row["recall"]) == pytest.approx(row["f"], abs=0.02)


@pytest.mark.parametrize("name", STARRED)
def test_f_star_of_each_row_of_the_papers_tables(name):
    row = STARRED[name]
    assert metrics.f_score(row["precision"], row["recall_star"]) == pytest.approx(row["f_star"], abs=0.02)


@pytest.mark.parametrize("name", WHOLE_EXTRACTOR)
def test_counts_give_all_five_figures_of_a_published_row(name):
    row = WHOLE_EXTRACTOR[name]
    correct = round(row["recall"] / 100 * WANTED)
    counts = Counts(round(correct / row["precision"] * 100), correct, WANTED, WANTED - MISSED)
    # The tables imply that 60.54% were extracted, and these counts 60.49%.
    assert metrics.scores([counts]) == pytest.approx(row, abs=0.08)


def test_scores_are_pooled_and_not_averaged():
    scores = metrics.scores([Counts(1, 1, 1, 1), Counts(9, 0, 3, 1)])
    assert (scores["precision"], scores["recall"], scores["recall_star"]) == (10, 25, 50)


@pytest.mark.parametrize("counts", [[], [Counts(0, 0, 0, 0)], [Counts(0, 0, 3, 0)], [Counts(2, 0, 0, 0)]])
def test_nothing_to_divide_by_scores_zero(counts):
    assert set(metrics.scores(counts).values()) == {0}
    assert set(metrics.intervals(counts).values()) == {(0, 0)}


@given(st.lists(image_counts(), min_size=1, max_size=8))
def test_f_lies_between_precision_and_recall_and_below_f_star(counts):
    scores = metrics.scores(counts)
    low, high = sorted([scores["precision"], scores["recall"]])
    assert low - 1e-9 <= scores["f"] <= high + 1e-9
    assert scores["f"] <= scores["f_star"] + 1e-9 <= 100 + 2e-9


def test_the_interval_is_that_of_a_binomial_share():
    low, high = metrics.intervals([Counts(1, 1, 1, 1)] * 300 + [Counts(1, 0, 1, 1)] * 100)["precision"]
    reach = 100 * 1.96 * (0.75 * 0.25 / 400) ** 0.5
    assert (low, high) == pytest.approx((75 - reach, 75 + reach), abs=0.4)


def test_pairing_finds_a_steady_gain_that_separate_intervals_hide():
    correct = np.random.default_rng(0).integers(0, 40, 30).tolist()
    worse, better = ([Counts(40, hits + gain, 40, 40) for hits in correct] for gain in (0, 1))
    assert metrics.intervals(better)["f"][0] < metrics.intervals(worse)["f"][1]
    assert metrics.difference(better, worse) == pytest.approx((2.5, 2.5, 2.5))
