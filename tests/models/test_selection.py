import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ioid.models.config import SelectorConfig
from ioid.models.selection import KINDS, build_selector
from ioid.models.structures import Scene, SceneLabels
from tests.tiny_models import CATEGORIES, scene


def build(kind):
    torch.manual_seed(0)
    return build_selector(SelectorConfig(kind, 16), CATEGORIES, 8).eval()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), count=st.integers(0, 5))
def test_padding_and_other_images_change_no_score(kind, seed, count):
    selector, (small, _), (large, _) = build(kind), scene(seed, count), scene(seed + 1, 7)
    together = selector(Scene.stack([small, large]))[0]
    torch.testing.assert_close(together[:count], selector(Scene.stack([small]))[0], atol=1e-5, rtol=0)
    assert not together[count:].any()
    assert ((together >= 0) & (together <= 1)).all()


@pytest.mark.parametrize(("kind", "lr"), [("ciedn", 0.001), ("set", 0.01), ("logistic", 0.1), ("rnn", 0.05)])
def test_a_selector_learns_which_instances_are_of_interest(kind, lr):
    selector = build(kind).train()
    optimiser = torch.optim.Adam(selector.parameters(), lr)
    for step in range(40):
        scenes, labels = zip(*(scene(4 * step + i, 4) for i in range(4)), strict=True)
        optimiser.zero_grad()
        sum(selector.losses(Scene.stack(scenes), SceneLabels.stack(labels)).values()).backward()
        optimiser.step()
    held_out = Scene.stack([scene(1000 + i, 4)[0] for i in range(10)])
    scores = selector.eval()(held_out)
    assert scores[held_out.classes == 0].mean() > scores[held_out.classes != 0].mean() + 0.3


def test_ciedn_scores_all_pairs_at_once_as_it_would_one_joined_pair_at_a_time():
    ciedn, batch = build("ciedn"), Scene.stack([scene(0, 3)[0]])
    crops = ciedn._crops(batch)[0].split(1, 1)
    codes = torch.cat([encoder(crop) for encoder, crop in zip(ciedn.encoders, crops, strict=True)], 1)
    weight, bias = torch.cat([ciedn.first.weight, ciedn.second.weight], 1), ciedn.first.bias + ciedn.second.bias
    pairs = [[ciedn.decoder(weight @ torch.cat([a, b]) + bias).sigmoid().item() for b in codes] for a in codes]
    torch.testing.assert_close(ciedn.pair_scores(batch)[0], torch.tensor(pairs))


def test_unknown_labels_teach_nothing():
    selector, (found, _) = build("set"), scene(0, 3)
    unknown = torch.full((1, 3), torch.nan)
    sum(selector.losses(Scene.stack([found]), SceneLabels(unknown, unknown, unknown)).values()).backward()
    assert not any(parameter.grad.any() for parameter in selector.parameters() if parameter.grad is not None)


def test_calibration_mends_overconfident_scores():
    selector, truth = build("logistic"), torch.rand(4000)
    raw, classes = (3 * truth.logit()).sigmoid(), torch.zeros(4000)
    selector.calibrate(raw, classes, torch.bernoulli(truth))
    assert (selector._calibrated(raw, classes, selector.calibration).sigmoid() - truth).abs().mean() < 0.03
