"""Any task on Ray Train: data-parallel workers, checkpoints on shared storage, and curves in MLflow."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
import ray.train
import ray.train.torch
import safetensors.torch
import torch
from pyarrow.fs import FSSpecHandler, PyFileSystem
from torch import Tensor, nn

from ioid import runtime, storage
from ioid.errors import InputError
from ioid.training.loop import State, Team, fit, group
from ioid.training.recipe import Plan, Recipe
from ioid.training.tasks import Task
from pipelines import compute, feed
from pipelines.stage import Stage
from pipelines.tracking import Run

STATE_FILE = "state.safetensors"


@dataclass(frozen=True)
class Job:
    make_task: Callable[[torch.device], Task]
    loader: feed.Loader
    table: Any
    plan: Plan
    loaders: int
    threads: int


def make_plan(recipe: Recipe, table: pa.Table) -> Plan:
    splits = table["split"].to_pylist()
    rows = {name: [row for row, split in enumerate(splits) if split == name] for name in ("train", "validation")}
    for name, indices in rows.items():
        if not indices:
            raise InputError(
                f"no image of the {name} split can be used here; see the sources and splits in params.yaml"
            )
    return Plan(recipe, rows["train"], rows["validation"])


def train(
    stage: Stage, make_task: Callable[[torch.device], Task], plan: Plan, table: pa.Table, loader: feed.Loader
) -> dict[str, Tensor]:
    """The trained weights. A run that was cut off resumes, if its params, data and code are still the same."""
    params = stage.params.ray
    fs, path = storage.filesystem(stage.work)
    job = Job(make_task, loader, ray.put(table), plan, params.loaders, params.threads)
    trainer = ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"job": job},
        scaling_config=ray.train.ScalingConfig(
            num_workers=params.workers,
            use_gpu=params.gpu,
            resources_per_worker={"CPU": params.threads, **({"GPU": 1} if params.gpu else {})},
            placement_strategy=params.placement,
        ),
        run_config=ray.train.RunConfig(
            name="checkpoints",
            storage_path=path,
            storage_filesystem=None if storage.is_local(stage.work) else PyFileSystem(FSSpecHandler(fs)),
            failure_config=ray.train.FailureConfig(params.max_failures, controller_failure_limit=params.max_failures),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
            callbacks=[_Curves(stage.run, stage.name, plan.recipe.steps)],
        ),
    )
    with compute.plain_errors():
        result = trainer.fit()
    state = _read(result.checkpoint)
    # Ray exits quietly on some aborts.
    if state is None or state["step"] != plan.recipe.steps:
        raise InputError("training stopped early; run the stage again to resume it")
    stage.report({name: value for name, value in result.metrics.items() if name != "lr"})
    stage.discard_work_on_success()
    return group(state, "weights.")


class _RayTeam(Team):
    def __init__(self) -> None:
        self.context = ray.train.get_context()

    def wrap(self, task: Task) -> nn.Module:
        if self.context.get_world_size() == 1:
            return task
        # It is about 1x1 kernels, whose two layouts are the same bytes.
        warnings.filterwarnings("ignore", "Grad strides do not match")
        # A batch may hold nothing for a head to learn from.
        return nn.parallel.DistributedDataParallel(task, find_unused_parameters=True)

    def defer(self, wrapped: nn.Module) -> AbstractContextManager[Any]:
        distributed = isinstance(wrapped, nn.parallel.DistributedDataParallel)
        return wrapped.no_sync() if distributed else super().defer(wrapped)  # type: ignore[operator]

    def add_up(self, values: Mapping[str, float]) -> Mapping[str, float]:
        everyone: list[Any] = [None] * self.context.get_world_size()
        torch.distributed.all_gather_object(everyone, values)
        total: Counter[str] = Counter()
        for member in everyone:
            total.update(member)
        return total

    def save(self, state: State, metrics: dict[str, float]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = None
            if self.context.get_world_rank() == 0:
                safetensors.torch.save_file(state, Path(folder, STATE_FILE))
                checkpoint = ray.train.Checkpoint.from_directory(folder)
            ray.train.report(metrics, checkpoint)


@dataclass
class _Curves(ray.train.UserCallback):
    """Runs in Ray's controller, on the driver's node, so MLflow has one writer."""

    run: Run
    name: str
    steps: int

    def after_report(self, run_context: Any, metrics: list[dict[str, Any]], checkpoint: Any) -> None:
        values = metrics[0]
        losses = f"loss {values['train.loss']:.4f}, on validation {values['validation.loss']:.4f}"
        print(f"{self.name}: step {values['step']} of {self.steps}, {losses}", flush=True)
        self.run.log_metrics({"curves": {name: v for name, v in values.items() if name != "step"}}, values["step"])


def _work(config: dict[str, Job]) -> None:
    job, team, device = config["job"], _RayTeam(), ray.train.torch.get_device()
    runtime.reuse_memory()
    torch.set_num_threads(job.threads)
    torch.manual_seed(job.plan.recipe.seed)
    plan = replace(job.plan, share=team.context.get_world_rank(), shares=team.context.get_world_size())
    resumed = _read(ray.train.get_checkpoint())
    done = int(resumed["step"]) if resumed else 0
    if done and plan.share == 0:
        print(f"resuming after step {done}", flush=True)
    stream = feed.stream(job.table, job.loader, list(plan.draws(done)), job.loaders)
    samples = (
        {name: t.to(device) for file in files for name, t in safetensors.torch.load(bytes(file)).items()}
        for files in stream
    )
    with runtime.loading():
        task = job.make_task(device)
    fit(task, plan, samples, team, resumed)


def _read(checkpoint: ray.train.Checkpoint | None) -> State | None:
    if checkpoint is None:
        return None
    with checkpoint.filesystem.open_input_stream(f"{checkpoint.path}/{STATE_FILE}") as file:
        return safetensors.torch.load(file.read())
