import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipelines.checkpoints import Checkpoints


def state(step):
    return {"step": torch.tensor(step), "weights.w": torch.full([8], float(step))}


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_the_last_two_are_kept_and_the_last_is_read(tmp_path, scheme):
    checkpoints = Checkpoints(f"{scheme}{tmp_path}/work")
    assert checkpoints.latest() is None
    for step in (9, 10, 100, 1000):
        checkpoints.save(state(step))
    assert checkpoints.latest()["weights.w"].tolist() == [1000] * 8
    assert [int(name.split("-")[1]) for name in checkpoints._names()] == [100, 1000]


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_file_that_is_cut_or_altered_anywhere_is_not_used(place, cut):
    with tempfile.TemporaryDirectory() as folder:
        checkpoints = Checkpoints(folder)
        checkpoints.save(state(1))
        checkpoints.save(state(2))
        file = max(Path(folder).iterdir())
        data = bytearray(file.read_bytes())
        data[index := int(place * len(data))] ^= 1
        file.write_bytes(data[:index] if cut else data)
        assert checkpoints.latest()["step"] == 1
