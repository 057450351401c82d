import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import ioid
from ioid.coco import masks
from ioid.coseg import cosaliency, default, dino, groups, peaks, report, sam
from ioid.models.layers import normalise

CPU = torch.device("cpu")
GROUND, SHARED = 0, 1


def describe(kinds):
    """A photo whose patches show `kinds`, in which all but the ground stands out."""
    patches = F.normalize(F.one_hot(kinds.flatten(), 32) + 0.3 + 0.05 * torch.randn(kinds.numel(), 32))
    salient, none = (kinds.flatten() != GROUND).float(), torch.zeros(0)
    return dino.Description(
        tuple(kinds.shape), patches.half(), F.normalize(salient @ patches, dim=0), salient, none, none
    )


def scene(other, shared=True):
    kinds = torch.full((12, 16), GROUND)
    kinds[2:7, 2:7], kinds[3:10, 9:15] = SHARED if shared else GROUND, other
    return kinds


def test_a_larger_salient_thing_of_one_photo_is_ignored_and_a_photo_without_the_category_gets_nothing():
    torch.manual_seed(0)
    scenes = [*(scene(other) for other in range(2, 8)), scene(8, shared=False)]
    *maps, absent = cosaliency.cosaliency([describe(kinds) for kinds in scenes])
    assert absent is None
    for values, kinds in zip(maps, scenes, strict=False):
        assert torch.equal(values > 0.5, kinds.flatten() == SHARED)


def test_comparisons_grow_linearly_with_the_group(monkeypatch):
    calls = []
    monkeypatch.setattr(cosaliency, "products", lambda a, b: calls.append(1) or dino.products(a, b))
    counts = []
    for size in (20, 40):
        calls.clear()
        cosaliency.cosaliency([describe(scene(2 + index % 30)) for index in range(size)])
        counts.append(len(calls))
    assert counts[1] == 2 * counts[0]


def test_touching_instances_are_separated():
    torch.manual_seed(0)
    ids = torch.zeros(12, 16, dtype=torch.long)
    ids[3:9, 2:8], ids[3:9, 8:14] = 1, 2
    maps = peaks.Maps((ids > 0).float(), 0.02 + 0.9 * (ids.flatten()[:, None] == ids.flatten()))
    found = default.instances(Image.new("RGB", (160, 120)), describe((ids > 0).long()), maps, None)
    truth = masks.encode_segments(ids.numpy().repeat(10, 0).repeat(10, 1), [1, 2])
    assert len(found) == 2
    assert (masks.iou(truth, [rle for rle, _ in found]).max(1) > 0.85).all()
    assert {x < 0.5 for x in peaks.peaks(maps)[:2, 0].tolist()} == {True, False}


def test_copies_that_attend_alike_are_separated_by_the_background_between_them():
    shared = torch.zeros(12, 16)
    shared[3:9, 1:6] = shared[3:9, 9:14] = 1
    maps = peaks.Maps.of(shared, torch.full((192, 192), 0.9))
    best = default.instances(Image.new("RGB", (160, 120)), describe(shared.long()), maps, None)[:2]
    assert sorted(round(masks.bbox(rle)[0] / 10) for rle, _ in best) == [1, 9]
    assert all(masks.bbox(rle)[2] < 60 for rle, _ in best)


@pytest.mark.usefixtures("exact")
def test_on_a_full_canvas_our_sam_equals_that_of_transformers(tiny, monkeypatch):
    monkeypatch.setattr(sam, "CELLS", 64 * 64)
    ours, pixels = sam.Sam(tiny.sam, CPU), np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
    embedding = ours.embed(Image.fromarray(pixels))
    expected = ours.model.get_image_embeddings(normalise(torch.from_numpy(pixels).permute(2, 0, 1)[None]))
    torch.testing.assert_close(embedding, expected, rtol=1e-3, atol=1e-3)
    points, boxes = torch.tensor([[0.2, 0.7]]), torch.tensor([[0.1, 0.2, 0.6, 0.9]])
    for found, prompt in (
        (ours.from_points(embedding, points), {"input_points": 1024 * points[None, :, None]}),
        (ours.from_boxes(embedding, boxes), {"input_boxes": 1024 * boxes[None]}),
    ):
        torch.testing.assert_close(found, ours.model(image_embeddings=embedding, **prompt).pred_masks[0])


def test_the_fast_setting_finds_real_buses_and_nothing_among_elephants(real_data):
    built = groups.build("folders", real_data / "coseg")
    buses = built["bus"][:6]
    *found, stranger = ioid.cosegment([member.photo.url for member in (*buses, built["elephant"][0])], method="fast")
    assert report.score(buses, found)["corloc"] > 80
    assert len(stranger) == 0
