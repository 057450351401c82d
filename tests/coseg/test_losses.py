import math
from itertools import product
from statistics import fmean, median_low

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from ioid.coseg import losses

CELLS = list(product(range(3), range(4)))
PAIRS = list(product(CELLS, CELLS))
seeds = st.integers(0, 1000)


def draw(seed):
    torch.manual_seed(seed)
    return torch.rand(2, 5, 3, 4).double(), torch.randn(2, 3, 4).double(), torch.rand(2, 6, 8).double()


def cosines(first, second):
    vectors = [{cell: features[:, cell[0], cell[1]].tolist() for cell in CELLS} for features in (first, second)]
    return {
        (p, q): sum(a * b for a, b in zip(vectors[0][p], vectors[1][q], strict=True))
        / (math.hypot(*vectors[0][p]) * math.hypot(*vectors[1][q]))
        for p, q in PAIRS
    }


def plain_copeak(features, maps):
    t = {(p, q): float(maps[0][p] * maps[1][q]) * value for (p, q), value in cosines(*features).items()}
    middle = median_low(t.values())

    def near(one, other):
        return all(abs(a - b) <= 1 for a, b in zip(one[0] + one[1], other[0] + other[1], strict=True))

    peaks = [t[at] for at in PAIRS if t[at] >= middle and all(t[at] >= t[other] for other in PAIRS if near(at, other))]
    return -math.log(1 / (1 + math.exp(-fmean(peaks))))


def plain_affinity(features, maps):
    return fmean(
        float(maps[0][p] * maps[1][q] * (1 - t) + 4 * (maps[0][p] - maps[1][q]) ** 2 * t)
        for (p, q), t in cosines(*features).items()
    )


def plain_saliency(predicted, prior):
    predicted, prior = predicted.flatten().tolist(), prior.flatten().tolist()
    share = fmean(value > fmean(prior) for value in prior)
    return fmean(
        (1 - share if b > fmean(prior) else share) * (a - b) ** 2 for a, b in zip(predicted, prior, strict=True)
    )


@settings(max_examples=8)
@given(seeds)
def test_each_loss_equals_a_loop_over_its_formula(seed):
    features, logits, priors = draw(seed)
    maps, correlation = logits.sigmoid(), losses.correlate(*features)
    assert float(losses.copeak_loss(correlation, *maps)) == pytest.approx(plain_copeak(features, maps))
    assert float(losses.affinity_loss(correlation, *maps)) == pytest.approx(plain_affinity(features, maps))
    assert float(losses.saliency_loss(*priors)) == pytest.approx(plain_saliency(*priors))


def test_the_objective_weighs_the_losses_as_published():
    features, logits, priors = draw(0)
    maps, enlarged = logits.sigmoid(), F.interpolate(logits[None], (6, 8), mode="bilinear")[0].sigmoid()
    affinity = sum(plain_affinity(features[pair], maps[pair]) for pair in ([0, 1], [0, 0], [1, 1]))
    expected = 0.5 * plain_copeak(features, maps) + 0.1 * affinity + sum(map(plain_saliency, enlarged, priors))
    assert float(losses.pair_loss(features, logits, priors)) == pytest.approx(expected)


@given(seeds)
def test_the_order_of_a_pair_does_not_matter(seed):
    parts = draw(seed)
    assert float(losses.pair_loss(*parts)) == pytest.approx(float(losses.pair_loss(*(part.flip(0) for part in parts))))
