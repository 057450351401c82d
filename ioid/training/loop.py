"""The one training loop. It is handed a task, a plan, a stream of samples, and whatever joins it to other processes."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from ioid.errors import InputError
from ioid.models.cin import own_weights
from ioid.training.muon import Muon
from ioid.training.recipe import MicroBatch, Phase, Plan, Step
from ioid.training.tasks import Sample, Task

MAX_GRADIENT_NORM = 5.0
WARM_UP = 0.05

State = dict[str, Tensor]
"""A checkpoint: "step", "best_loss", and the groups "weights.*", "best.*" and "optimiser.*"."""


class Team:
    """A lone process. A subclass makes it one of several."""

    def wrap(self, task: Task) -> nn.Module:
        """A module whose backward pass averages gradients over the team."""
        return task

    def defer(self, wrapped: nn.Module) -> AbstractContextManager[Any]:
        """Within this, gradients only accumulate."""
        return nullcontext()

    def add_up(self, values: Mapping[str, float]) -> Mapping[str, float]:
        return values

    def save(self, state: State, metrics: dict[str, float]) -> None:
        """Every member calls this at the same steps."""


def fit(task: Task, plan: Plan, samples: Iterator[Sample], team: Team, resumed: State | None = None) -> State:
    """Train, and end each phase on its best weights by validation loss. `samples` follows `plan.draws`."""
    state = resumed or {"step": torch.tensor(0)}
    task.load_state_dict(group(state, "weights."), strict=False)
    meter = _Meter(samples)
    optimiser = None
    for step in plan.steps(int(state["step"])):
        if optimiser is None or step.within == 1:
            if step.within == 1:
                state = {"best_loss": torch.tensor(math.inf, dtype=torch.float64)}
            parameters = task.unfreeze(step.phase.parts)
            optimiser = _optimiser(step.phase, parameters, group(state, "optimiser."))
            wrapped = team.wrap(task)
        optimiser.param_groups[0]["lr"] = learning_rate(step)
        for micro_batch in step.train:
            with nullcontext() if micro_batch is step.train[-1] else team.defer(wrapped):
                (meter.run(wrapped.train(), micro_batch, step, "train") / len(step.train)).backward()
        nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
        if step.validation is not None:
            with torch.no_grad():
                for micro_batch in step.validation:
                    meter.run(task.eval(), micro_batch, step, "validation")
            metrics = meter.summary(team) | {"step": step.number, "lr": learning_rate(step)}
            state = _checkpoint(task, optimiser, step, metrics["validation.loss"], state)
            team.save(state, metrics)
    return state


def learning_rate(step: Step) -> float:
    """A linear warm-up, then half a cosine."""
    warm = min(1, step.within / (WARM_UP * step.phase.steps))
    return step.phase.lr * warm * (1 + math.cos(math.pi * (step.within - 1) / step.phase.steps)) / 2


def group(state: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)}


class _Meter:
    """Runs micro-batches, and keeps their losses and the time spent waiting for them."""

    def __init__(self, samples: Iterator[Sample]) -> None:
        self.samples = samples
        self.sums: dict[str, Any] = Counter()
        self.since: float | None = None

    def run(self, module: nn.Module, micro_batch: MicroBatch, step: Step, split: str) -> Tensor:
        asked = time.perf_counter()
        samples = [next(self.samples) for _ in micro_batch.draws]
        if self.since is None:  # The first wait is the stream's start-up.
            self.since = time.perf_counter()
        else:
            self.sums["waiting"] += time.perf_counter() - asked
        torch.manual_seed(micro_batch.seed)
        losses = module(samples, step.phase.parts)
        total = torch.stack(list(losses.values())).sum()
        for name, loss in (losses | {"loss": total}).items():
            self.sums[f"{split}.{name}"] += loss.detach().double() * len(samples)
        self.sums[split] += len(samples)
        return total

    def summary(self, team: Team) -> dict[str, float]:
        now = time.perf_counter()
        self.sums["seconds"] = now - (self.since or now)
        sums = team.add_up({name: float(value) for name, value in self.sums.items()})
        self.sums, self.since = Counter(), now
        means = {name: value / sums[name.partition(".")[0]] for name, value in sums.items() if "." in name}
        return means | {"data_wait": sums.get("waiting", 0) / sums["seconds"]}


def _optimiser(phase: Phase, parameters: list[nn.Parameter], saved: Mapping[str, Tensor]) -> torch.optim.Optimizer:
    optimiser: torch.optim.Optimizer
    if phase.optimiser == "sgd":
        optimiser = torch.optim.SGD(parameters, phase.lr, momentum=0.9, weight_decay=phase.weight_decay)
    elif phase.optimiser == "muon":
        optimiser = Muon(parameters, phase.lr, phase.weight_decay)
    else:
        optimiser = torch.optim.AdamW(parameters, phase.lr, weight_decay=phase.weight_decay, fused=True)
    indices = {name.partition(".")[0] for name in saved}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {int(i): group(saved, f"{i}.") for i in indices}})
    return optimiser


def _checkpoint(task: Task, optimiser: torch.optim.Optimizer, step: Step, loss: float, previous: State) -> State:
    if not math.isfinite(loss):
        raise InputError(f"the validation loss is {loss} at step {step.number}; try a lower lr than {step.phase.lr}")
    weights = own_weights(task)
    best = weights if loss < previous["best_loss"] else group(previous, "best.")
    state = {"step": torch.tensor(step.number), "best_loss": previous["best_loss"].clamp(max=loss)}
    if step.within == step.phase.steps:
        task.load_state_dict(best, strict=False)
        return state | {f"weights.{name}": tensor for name, tensor in best.items()}
    state |= {f"weights.{name}": tensor for name, tensor in weights.items()}
    state |= {f"best.{name}": tensor.clone() for name, tensor in best.items()}
    for index, moments in optimiser.state_dict()["state"].items():
        state |= {f"optimiser.{index}.{name}": t.to("cpu", copy=True).contiguous() for name, t in moments.items()}
    return state
