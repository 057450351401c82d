"""Retraining the selector many times. A selector is small, so each trial is one Ray task and they run side by side."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import pyarrow as pa
import ray
import safetensors.torch
import torch

from ioid import runtime, scenes, storage, tuning
from ioid.experiments.verdicts import Method
from ioid.models.cin import own_weights
from ioid.models.config import CinConfig
from ioid.samples import Row
from ioid.saved import SavedModel
from ioid.training.loop import State, Team, fit, group
from ioid.training.recipe import Draw, Recipe
from ioid.training.tasks import selection_task
from pipelines import compute, dataset, errors, feed
from pipelines.experiments.inputs import EXTRACTED, labelled_rows
from pipelines.params import SelectionParams
from pipelines.stage import Stage
from pipelines.training import make_plan

MORE_THAN_HALF = 0.50001
"""The threshold of the Binary baseline, which is fixed."""
BLOCK_ROWS = 1024
RETRIES = 3


@dataclass(frozen=True)
class Trial:
    name: str
    selection: SelectionParams
    scenes: pa.Table


def vary(table: pa.Table, change: Callable[[Row, Any], Row], extras: Iterable[Any]) -> pa.Table:
    """The scenes table of `change(row, extra)`, with one of `extras` for each row."""
    rows = (row for block in table.to_batches(BLOCK_ROWS) for row in block.to_pylist())
    changed = (change(row, extra) for row, extra in zip(rows, extras, strict=True))
    blocks = iter(lambda: list(islice(changed, BLOCK_ROWS)), [])
    return pa.concat_tables(pa.Table.from_pylist(block, scenes.SCENES) for block in blocks)


def run_trials(stage: Stage, trials: Iterable[Trial]) -> dict[str, Method]:
    """Finished trials are kept on shared storage, so a stage that was cut off runs only the others."""
    params, config = stage.params.ray, SavedModel.read(EXTRACTED / "model").config
    sizes = labelled_rows(dataset.read_examples().select(["split", "labelled", "width", "height"]), "test")
    task = ray.remote(num_cpus=params.threads, num_gpus=int(params.gpu), max_retries=RETRIES)(_work)
    folders: dict[str, str] = {}
    running: list[Any] = []

    def wait(until: int) -> None:
        while len(running) > until:
            [done], running[:] = ray.wait(running)
            name, seen = ray.get(done)
            figures = f"F {seen['f']:.1f} on validation" if seen else "nothing to learn from"
            print(f"{stage.name}: {name}: {figures}", flush=True)

    with compute.connect(params), errors.from_workers():
        compute.require_shared({"ray.storage": stage.work})
        for trial in trials:
            folders[trial.name] = storage.join(stage.work, trial.name)
            if not Method.exists(folders[trial.name]):
                wait(params.workers - 1)
                running.append(task.remote(trial, config, sizes, folders[trial.name], params))
        wait(0)
    stage.discard_work_on_success()
    return {name: Method.read(folder) for name, folder in folders.items()}


def publish(stage: Stage, methods: Mapping[str, Method], root: storage.Location) -> None:
    for name, method in methods.items():
        method.write(storage.join(root, name))
    stage.report({name: method.summary() for name, method in methods.items()})


def run_trial(trial: Trial, config: CinConfig, sizes: list[Row], device: torch.device) -> Method:
    """Train and tune a selector as `train_selection` does, and judge it on the test images, whose `sizes` are given."""
    params, config = trial.selection, replace(config, selector=trial.selection.model)
    validation = labelled_rows(trial.scenes, "validation")
    usable = scenes.for_training(trial.scenes)
    hits = (scenes.outcome(row, config.categories, params.seen_sources).hits.any() for row in validation)
    if "train" not in usable["split"].to_pylist() or not any(hits):
        return Method([], {})
    torch.manual_seed(params.training.seed)
    task = selection_task(config, tuning.descriptor_length(validation[0]), device)
    if params.model.kind == "binary":
        model, chosen = SavedModel(replace(config, threshold=MORE_THAN_HALF), own_weights(task)), {}
    else:
        plan, checks = make_plan(params.training, usable), _Checks()
        model = SavedModel(config, group(fit(task, plan, _samples(usable, plan.draws(), device), checks), "weights."))
        model = tuning.tune(model, validation, calibrate=params.calibrate, stuff_only=params.seen_sources)
        chosen = checks.chosen(params.training)
    test = tuning.assess(model, labelled_rows(trial.scenes, "test"))
    method = Method.of(tuning.assess(model, validation, params.seen_sources), test, sizes)
    return replace(method, tuning=method.tuning | chosen)


@dataclass
class _Checks(Team):
    curve: list[dict[str, float]] = field(default_factory=list)

    def save(self, state: State, metrics: dict[str, float]) -> None:
        self.curve.append(metrics)

    def chosen(self, recipe: Recipe) -> dict[str, float]:
        """The rate of the last phase, and the step whose weights it kept."""
        last = recipe.phases[-1]
        best = min((c for c in self.curve if c["step"] > recipe.steps - last.steps), key=lambda c: c["validation.loss"])
        return {"lr": last.lr, "step": best["step"], "steps": recipe.steps, "loss": best["validation.loss"]}


def _samples(table: pa.Table, draws: Iterable[Draw], device: torch.device) -> Iterator[dict[str, torch.Tensor]]:
    for row, view in draws:
        files = feed.load_scene(table.slice(row, 1).to_pylist()[0], view)
        yield {name: tensor.to(device) for file in files for name, tensor in safetensors.torch.load(file).items()}


def _work(trial: Trial, config: CinConfig, sizes: list[Row], folder: str, params: compute.RayParams) -> tuple[str, Any]:
    runtime.reuse_memory()
    torch.set_num_threads(params.threads)
    method = run_trial(trial, config, sizes, torch.device("cuda" if params.gpu else "cpu"))
    method.write(folder)
    return trial.name, method.tuning
