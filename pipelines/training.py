"""Any task on Ray Train: data-parallel workers, checkpoints on shared storage, and curves in MLflow."""

import os
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import ray
import ray.train
import ray.train.torch
import safetensors.torch
import torch
from ray.train.v2.api.config import FailureConfig, LoggingConfig, RunConfig
from torch import Tensor, nn

from ioid import runtime
from ioid.errors import InputError
from ioid.training.loop import State, Team, fit, group
from ioid.training.recipe import Plan, Recipe
from ioid.training.tasks import Task
from pipelines import errors, feed
from pipelines.checkpoints import Checkpoints
from pipelines.stage import Stage
from pipelines.tracking import Run


@dataclass(frozen=True)
class Job:
    make_task: Callable[[torch.device], Task]
    loader: feed.Loader
    table: Any
    plan: Plan
    checkpoints: Checkpoints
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
    params, checkpoints = stage.params.ray, Checkpoints(stage.work)
    job = Job(make_task, loader, ray.put(table), plan, checkpoints, params.loaders, params.threads)
    # A lost node gets as long to be replaced as the first ones had to come.
    os.environ.setdefault("RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S", str(max(60, params.wait_seconds)))
    with errors.from_workers(), tempfile.TemporaryDirectory() as controller_folder:
        ray.train.torch.TorchTrainer(
            _work,
            train_loop_config={"job": job},
            scaling_config=ray.train.ScalingConfig(
                num_workers=params.workers,
                use_gpu=params.gpu,
                resources_per_worker={"CPU": params.threads, **({"GPU": 1} if params.gpu else {})},
                placement_strategy=params.placement,
            ),
            run_config=RunConfig(  # type: ignore[arg-type]  # The annotations are those of Train V1.
                name=stage.name,
                storage_path=controller_folder,
                failure_config=FailureConfig(params.max_failures, controller_failure_limit=params.max_failures),
                logging_config=LoggingConfig("CRITICAL"),
                callbacks=[_Progress(stage.run, stage.name, plan.recipe.steps)],
            ),
        ).fit()
    state = checkpoints.latest()
    # Ray exits quietly on some aborts.
    if state is None or state["step"] != plan.recipe.steps:
        raise InputError(f"training stopped early. {errors.AGAIN}")
    metrics = {name: value.item() for name, value in group(state, "metrics.").items() if name != "lr"}
    stage.report(metrics | {"step": plan.recipe.steps})
    stage.discard_work_on_success()
    return group(state, "weights.")


class _RayTeam(Team):
    def __init__(self, checkpoints: Checkpoints) -> None:
        self.context, self.checkpoints = ray.train.get_context(), checkpoints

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
        if self.context.get_world_rank() == 0:
            kept = {f"metrics.{name}": torch.tensor(value, dtype=torch.float64) for name, value in metrics.items()}
            self.checkpoints.save(state | kept)
        ray.train.report(metrics)

    def resume(self) -> State | None:
        """One member reads, so that all get the same."""
        latest = [self.checkpoints.latest() if self.context.get_world_rank() == 0 else None]
        torch.distributed.broadcast_object_list(latest)
        return latest[0]


@dataclass
class _Progress(ray.train.UserCallback):
    """Runs in Ray's controller, on the driver's node, so MLflow has one writer."""

    run: Run
    name: str
    steps: int

    def after_report(self, run_context: Any, metrics: list[dict[str, Any]], checkpoint: Any) -> None:
        values = metrics[0]
        losses = f"loss {values['train.loss']:.4f}, on validation {values['validation.loss']:.4f}"
        print(f"{self.name}: step {values['step']} of {self.steps}, {losses}", flush=True)
        self.run.log_metrics({"curves": {name: v for name, v in values.items() if name != "step"}}, values["step"])

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        for error in worker_exceptions.values():
            # A new set of workers would fail in the same way. An error raised here is not retried.
            if plain := errors.input_error_in(error):
                raise plain
        rank, error = min(worker_exceptions.items())
        print(f"{self.name}: worker {rank} failed: {errors.last_line(error)}", flush=True)


def _work(config: dict[str, Job]) -> None:
    job, device = config["job"], ray.train.torch.get_device()
    team = _RayTeam(job.checkpoints)
    runtime.reuse_memory()
    torch.set_num_threads(job.threads)
    torch.manual_seed(job.plan.recipe.seed)
    plan = replace(job.plan, share=team.context.get_world_rank(), shares=team.context.get_world_size())
    resumed = team.resume()
    done = int(resumed["step"]) if resumed else 0
    if plan.share == 0 and done:
        print(f"resuming after step {done}", flush=True)
    stream = feed.stream(job.table, job.loader, list(plan.draws(done)), job.loaders)
    samples = (
        {name: t.to(device) for file in files for name, t in safetensors.torch.load(bytes(file)).items()}
        for files in stream
    )
    with runtime.loading():
        task = job.make_task(device)
    fit(task, plan, samples, team, resumed)
