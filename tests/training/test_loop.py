import pytest
import torch

from ioid.errors import InputError
from ioid.models.cin import own_weights
from ioid.training.loop import Team, fit, group
from ioid.training.recipe import Phase, Plan, Recipe
from ioid.training.tasks import ExtractionTask, InterestTask, SelectionTask, split_features
from tests import tiny_models


class Recorder(Team):
    def __init__(self):
        self.states, self.metrics = [], []

    def save(self, state, metrics):
        self.states.append(state)
        self.metrics.append(metrics)


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setenv("IOID_PRECISION", "float32")


def phase(parts, steps=4, optimiser="adamw", lr=0.003):
    return Phase(parts, steps, 2, 1, optimiser, lr, 0.01, steps // 2)


def run(task, load, *phases, resumed=None):
    plan, team = Plan(Recipe(0, 1, 2, list(phases)), range(6), range(6, 8)), Recorder()
    done = int(resumed["step"]) if resumed else 0
    fit(task, plan, (load(draw.row) for draw in plan.draws(done)), team, resumed)
    return team


def selection():
    return SelectionTask(tiny_models.whole(tiny_models.rcnn()).config, 8)


def scene(row):
    found, labels = tiny_models.scene(row, 4)
    return found.pack() | labels.pack("labels.")


@pytest.mark.parametrize("optimiser", ["sgd", "adamw", "muon"])
def test_resuming_from_any_checkpoint_ends_with_the_same_weights(optimiser):
    phases = [phase(["selector"], optimiser=optimiser)] * 2
    whole = run(selection(), scene, *phases)
    for state in whole.states[:-1]:
        resumed = run(selection(), scene, *phases, resumed=state)
        torch.testing.assert_close(resumed.states[-1], whole.states[-1])


def test_a_phase_ends_on_its_best_weights_by_validation():
    def contrary(row):
        return scene(row) | {"labels.correct": torch.full((4,), float(row < 6))}

    team = run(selection(), contrary, Phase(["selector"], 12, 2, 1, "adamw", 0.03, 0, 2))
    best = min(range(6), key=lambda index: team.metrics[index]["validation.loss"])
    assert best < 5
    torch.testing.assert_close(group(team.states[-1], "weights."), group(team.states[best], "weights."))


def test_the_stuff_branch_trains_on_a_frozen_base_and_then_everything_trains():
    task = ExtractionTask(tiny_models.whole(tiny_models.rcnn()))
    start = own_weights(task)
    team = run(task, tiny_models.sample, phase(["stuff"], 2), phase(["base", "things", "stuff"], 2))

    def changed(state):
        return {name.split(".")[1] for name, t in group(state, "weights.").items() if not torch.equal(t, start[name])}

    assert changed(team.states[1]) == {"stuff_branch"}
    assert changed(team.states[-1]) == {"backbone", "fpn", "thing_branch", "stuff_branch"}


@pytest.mark.parametrize("kind", ["attention", "light"])
def test_the_interest_loss_falls(kind):
    task = InterestTask(tiny_models.whole(tiny_models.rcnn(), kind))
    first, last = run(task, tiny_models.sample, phase(["interest"], 16, lr=0.01)).metrics
    assert last["train.loss"] < first["train.loss"]


def test_the_heads_of_a_frozen_detector_learn_from_cached_features(tmp_path):
    cin = tiny_models.whole(tiny_models.detr(tmp_path)).eval()

    def cached(row):
        sample = tiny_models.sample(row)
        features = cin.encode(sample.pop("image").permute(2, 0, 1)[None])
        features["boxes"][0, :2] = sample["boxes"][:2]
        return sample | split_features(features)[0]

    first, last = run(ExtractionTask(cin), cached, phase(["things", "stuff"], 12, "muon", 0.01)).metrics
    assert last["train.dice"] < first["train.dice"]
    assert last["train.stuff"] < first["train.stuff"]


def test_an_unknown_part_is_named():
    with pytest.raises(InputError, match="'backbone'"):
        run(selection(), scene, phase(["backbone"]))
