from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid.errors import InputError
from ioid.training.recipe import Phase, Plan, Recipe


def recipe(seed=0, steps=6):
    return Recipe(seed, 2, 3, [Phase(["all"], steps, 8, 2, "adamw", 0.1, 0, 2)] * 2)


@given(st.integers(0, 99), st.integers(1, 20), st.sampled_from([2, 4]))
def test_workers_share_out_exactly_what_one_worker_would_see(seed, rows, workers):
    alone = Plan(recipe(seed), range(rows), range(5)).steps()
    shares = [Plan(recipe(seed), range(rows), range(5), share, workers).steps() for share in range(workers)]
    for whole, *parts in zip(alone, *shares, strict=True):
        assert len({len(part.train) for part in parts}) == 1
        assert sorted(batch for part in parts for batch in part.train) == sorted(whole.train)
        assert sorted(batch for part in parts for batch in part.validation or []) == sorted(whole.validation or [])


@given(st.integers(0, 99), st.integers(0, 12))
def test_a_resumed_plan_is_the_rest_of_the_plan(seed, done):
    plan = Plan(recipe(seed), range(7), range(5))
    assert list(plan.steps(done)) == list(plan.steps())[done:]


def test_each_view_of_each_row_is_drawn_equally_often():
    steps = Plan(recipe(), range(12), [99]).steps()
    counts = Counter(draw for step in steps for batch in step.train for draw in batch.draws)
    assert counts == {(row, view): 4 for row in range(12) for view in range(2)}


def test_a_batch_that_workers_cannot_share_is_refused():
    with pytest.raises(InputError, match=r"ray\.workers = 3"):
        recipe().check_workers(3)
