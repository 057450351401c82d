import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import roi_align

from ioid.models.layers import crop


@given(st.integers(0, 10**6))
def test_enlarging_a_box_equals_roi_align(seed):
    torch.manual_seed(seed)
    maps, boxes = torch.randn(1, 3, 10, 14), torch.rand(1, 4, 2, 2).sort(2).values.flatten(2)
    expected = roi_align(maps, [boxes[0] * torch.tensor([14, 10, 14, 10])], 16, sampling_ratio=1, aligned=True)
    torch.testing.assert_close(crop(maps, boxes, 16)[0], expected, atol=1e-4, rtol=0)


def test_shrinking_stripes_gives_their_mean():
    stripes = (torch.arange(64) % 2).float().expand(1, 1, 64, 64)
    assert (crop(stripes, torch.tensor([[[0.0, 0, 1, 1]]]), 7) - 0.5).abs().max() < 0.02
