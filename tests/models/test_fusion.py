import torch
from hypothesis import given
from hypothesis import strategies as st

from ioid.models.fusion import fuse, paste
from ioid.models.structures import Proposals

THINGS, SIZE = 2, (40, 40)


def solid(*instances):
    classes, scores, frames = (torch.tensor([column]) for column in zip(*instances, strict=True))
    return Proposals(classes, scores, frames, torch.ones(1, len(instances), 4, 4))


def all_of(channel):
    semantic = torch.zeros(1, 4, 10, 10)
    semantic[:, channel] = 1
    return semantic


def kept(found):
    return found.classes[found.areas > 0].tolist()


def test_things_take_their_pixels_and_stuff_takes_the_rest():
    found = fuse(solid((1, 0.9, [0.25, 0.25, 0.5, 0.75])), all_of(3), THINGS, SIZE, 0.01)
    assert kept(found) == [1, 3]
    assert found.boxes[0, 0].tolist() == [0.25, 0.25, 0.5, 0.75]
    assert found.areas[found.areas > 0].tolist() == [0.125, 0.875]


def test_the_same_object_under_a_second_name_is_dropped():
    found = fuse(solid((0, 0.9, [0, 0, 0.5, 0.5]), (1, 0.8, [0, 0, 0.5, 0.55])), all_of(0), THINGS, SIZE, 0.01)
    assert kept(found) == [0]


def test_a_small_thing_in_front_of_a_surer_large_one_keeps_its_pixels():
    found = fuse(solid((0, 0.99, [0, 0, 1, 1]), (1, 0.95, [0.4, 0.4, 0.6, 0.6])), all_of(0), THINGS, SIZE, 0.01)
    assert kept(found) == [0, 1]


def test_a_doubtful_small_thing_makes_no_hole_in_a_sure_one():
    found = fuse(solid((0, 0.99, [0, 0, 1, 1]), (1, 0.6, [0.4, 0.4, 0.6, 0.6])), all_of(0), THINGS, SIZE, 0.01)
    assert found.areas[0].tolist() == [1, 0]


def test_stuff_in_two_places_is_one_instance_and_a_sliver_is_none():
    semantic = all_of(2)
    semantic[..., 4:6] = all_of(3)[..., 4:6]
    nothing = solid((0, 0.0, [0.0, 0, 0, 0]))
    assert kept(fuse(nothing, semantic, THINGS, SIZE, 0.1)) == [2, 3]
    assert kept(fuse(nothing, semantic, THINGS, SIZE, 0.3)) == [2]


def test_pasting_over_the_whole_image_is_bilinear_resizing():
    masks = torch.rand(1, 1, 5, 7, generator=torch.manual_seed(0))
    expected = torch.nn.functional.interpolate(masks, (20, 21), mode="bilinear")
    torch.testing.assert_close(paste(masks, torch.tensor([[[0.0, 0, 1, 1]]]), (20, 21)), expected)


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_boxes_and_areas_describe_the_id_map_and_no_image_affects_another(seed, count):
    torch.manual_seed(seed)
    corners = torch.rand(2, count, 2, 2).sort(2).values.flatten(2)
    scores = torch.rand(2, count).sort(descending=True).values
    proposals = Proposals(torch.randint(THINGS, (2, count)), scores, corners, torch.rand(2, count, 4, 4))
    semantic = (torch.randn(2, 4, 5, 5) * 3).softmax(1)
    found = fuse(proposals, semantic, THINGS, SIZE, 0.05)
    for index, (box, area) in enumerate(zip(found.boxes[0], found.areas[0], strict=True), 1):
        rows, columns = torch.nonzero(found.id_map[0] == index, as_tuple=True)
        assert len(rows) == round(float(area) * 1600)
        if len(rows):
            torch.testing.assert_close(
                box, torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 40
            )
    alone = fuse(Proposals.unpack({k: t[:1] for k, t in proposals.pack().items()}), semantic[:1], THINGS, SIZE, 0.05)
    assert torch.equal(alone.id_map[0], found.id_map[0])
