import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid.coco.sources import Source
from ioid.errors import InputError
from ioid.labels.splits import assign_splits

SHARES = {"train": 0.7, "validation": 0.1, "test": 0.2}


def splits(ids, split, labelled=None):
    images = pa.table({"source": pa.repeat("a", len(ids)), "image_id": pa.array(ids, pa.int64())})
    labelled = np.ones(len(ids), bool) if labelled is None else labelled
    return assign_splits(images, labelled, {"a": Source("", "", "", split)}).to_pylist()


def test_shares_are_met():
    found = splits(range(5000), SHARES)
    assert {name: found.count(name) / 5000 for name in SHARES} == pytest.approx(SHARES, abs=0.02)


@given(st.lists(st.integers(0, 2**62), min_size=1, unique=True))
def test_an_images_split_depends_on_its_id_alone(ids):
    assert splits(ids, SHARES)[-1] == splits(ids[-1:], SHARES)[0]


def test_test_images_stay_when_validation_grows():
    before, after = (splits(range(300), s) for s in (SHARES, {"train": 0.5, "validation": 0.3, "test": 0.2}))
    assert [name == "test" for name in before] == [name == "test" for name in after]


def test_numbers_of_images_are_met_exactly_from_the_labelled():
    found = splits(range(40), {"train": 10, "test": 5}, np.arange(40) < 20)
    assert (found.count("train"), found.count("test"), set(found[20:])) == (10, 5, {None})
    with pytest.raises(InputError, match="asks for 25 images, but 20 are labelled"):
        splits(range(40), {"train": 20, "test": 5}, np.arange(40) < 20)


def test_shares_must_add_up():
    with pytest.raises(InputError, match="add up to 1"):
        Source("", "", "", {"train": 0.5, "test": 0.2})
