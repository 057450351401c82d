import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ioid.coco import masks, runs
from ioid.errors import InputError

RUNS = st.lists(st.integers(0, 40) | st.integers(0, 10_000_000), min_size=1, max_size=9)


@given(st.lists(RUNS, min_size=1, max_size=5), st.data())
def test_texts_cover_exactly_the_sum_of_their_runs(lists, data):
    texts, pixels = [masks.from_runs(item, 1, sum(item))["counts"] for item in lists], [sum(item) for item in lists]
    assert runs.covers(texts, pixels)
    pixels[data.draw(st.integers(0, len(lists) - 1))] += 1
    assert not runs.covers(texts, pixels)


@pytest.mark.parametrize("counts", ["", "5", "5P", "?O", "é", "5 9", "PPPPPPPP0", [5, 8], [15, -1], [None], 14, None])
def test_damaged_counts_are_refused(counts):
    with pytest.raises(InputError, match="damaged"):
        masks.to_rle({"size": [2, 7], "counts": counts}, 2, 7)


@given(arrays(np.uint32, array_shapes(min_dims=2, max_dims=2, max_side=6), elements=st.integers(0, 2)))
def test_an_id_map_is_encoded_as_pycocotools_encodes_each_mask(id_map):
    assert masks.encode_segments(id_map, [0, 1, 2, 3]) == [masks.encode(id_map == id) for id in range(4)]
