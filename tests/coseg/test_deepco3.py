from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from scipy.io import savemat

from ioid import sources
from ioid.coco import masks
from ioid.coseg import baselines, deepco3, proposals, vgg
from ioid.coseg.settings import PUBLISHED, Training
from ioid.errors import InputError
from ioid.predictor import Input

CPU = torch.device("cpu")


def inputs(folder):
    return [Input.of(photo) for photo in sources.list_photos([folder])]


def test_peaks_are_local_maxima_that_reach_the_median():
    logits = torch.zeros(5, 9)
    logits[:, 5:] = -2
    logits[1, 1], logits[3, 3], logits[2, 7] = 2, 1, -1
    assert vgg.peaks(logits).tolist() == [10, 30]
    assert len(vgg.peaks(torch.zeros(5, 9))) == 1


@pytest.mark.usefixtures("exact")
def test_peak_back_propagation_equals_the_rule_applied_layer_by_layer(tiny):
    torch.manual_seed(0)
    network, pixels = vgg.Vgg(tiny.vgg, CPU), torch.randn(1, 3, 256, 320)
    network.head.weight.normal_()
    logits, responses = network.respond(pixels)

    layers = [layer for block in network.blocks for layer in (*((c.weight, c.bias) for c in block), None)]
    layers += [(network.fc6.weight, network.fc6.bias), (network.head.weight[..., None, None], network.head.bias)]
    maps, steps = pixels, []
    for layer in layers:
        shifted = (maps - maps.min().clamp(max=0)).requires_grad_()
        if layer is None:
            steps.append((shifted, F.max_pool2d(shifted, 2)))
            maps = F.max_pool2d(maps, 2)
        else:
            steps.append((shifted, F.conv2d(shifted, layer[0].relu(), padding="same")))
            maps = (raw := F.conv2d(maps, *layer, padding="same")).relu()
    torch.testing.assert_close(logits, raw[0, 0], rtol=1e-3, atol=1e-4)
    for cell, found in zip(vgg.peaks(logits), responses, strict=True):
        response = F.one_hot(cell, logits.numel()).float().view_as(raw)
        for given, made in reversed(steps):
            shares = torch.where(made > 0, response / made, 0)
            response = (given * torch.autograd.grad(made, given, shares, retain_graph=True)[0]).detach()
        assert float(found.sum()) == pytest.approx(1, abs=1e-3)
        torch.testing.assert_close(found, response[0].sum(0), rtol=1e-2, atol=1e-8)


@pytest.mark.parametrize(("training", "frozen"), [(Training(), 5), (Training("head"), 6), (PUBLISHED, 0)])
def test_training_changes_the_layers_from_the_first_on(tiny, folder, training, frozen):
    network, before = vgg.Vgg(tiny.vgg, CPU), vgg.Vgg(tiny.vgg, CPU)
    deepco3.train(network, inputs(folder)[:2], replace(training, epochs=2))
    pairs = zip(network.layers, before.layers, strict=True)
    same = [all(map(torch.equal, new.parameters(), old.parameters())) for new, old in pairs]
    assert same == [True] * frozen + [False] * (7 - frozen)


def test_training_lowers_the_loss_and_repeats_exactly(tiny, folder):
    first, second = (
        deepco3.train(vgg.Vgg(tiny.vgg, CPU), inputs(folder), Training(epochs=12, head_lr=0.01)) for _ in "12"
    )
    assert first == second
    assert max(first[-3:]) < first[0]


def test_the_weakest_fifth_is_dropped_but_each_photo_keeps_a_mask():
    group = [[("a", score) for score in (9, 8, 7, 6, 5, 4, 3, 2, 1)], [("b", 0)], []]
    assert [len(found) for found in deepco3.drop_weakest(group)] == [8, 1, 0]


def test_an_object_of_two_colours_is_among_the_proposals():
    pixels = np.full((300, 400, 3), 120, np.uint8)
    pixels[80:150, 100:260], pixels[150:220, 100:260] = (220, 30, 30), (30, 30, 220)
    truth = masks.encode(pixels[..., 1] == 30)
    assert masks.iou([truth], proposals.hierarchical(Image.fromarray(pixels))).max() > 0.95


def test_mcg_files_are_read(tmp_path):
    labels = np.empty((2, 1), object)
    labels[:, 0] = np.array([[1]]), np.array([[2, 3]])
    savemat(tmp_path / "a.mat", {"superpixels": np.array([[1, 2], [3, 3]]), "labels": labels})
    assert [masks.area(rle) for rle in proposals.read_mcg(tmp_path, "a.jpg")] == [1, 3]
    (tmp_path / "b.mat").write_text("text")
    with pytest.raises(InputError, match=r"b\.mat: not a MATLAB file"):
        proposals.read_mcg(tmp_path, "b.jpg")


def test_the_leading_direction_is_the_one_factor_of_nmf():
    torch.manual_seed(0)
    rows, factor = torch.rand(60, 5) * torch.arange(1, 6), torch.ones(5)
    for _ in range(100):
        factor = F.normalize((rows @ factor).clamp(min=0) @ rows, dim=0)
    torch.testing.assert_close(baselines.leading_direction(list(rows.view(2, 5, 6, 5)), torch.zeros(())), factor)
