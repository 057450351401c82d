"""MLflow runs: a parent for each `dvc repro`, and a child for each stage that it runs."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

if TYPE_CHECKING:
    from mlflow import MlflowClient


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').resolve()}"


def git_commit() -> str:
    """A job's copy of the project has no `.git`, so it is told."""
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return os.environ.get("IOID_GIT_COMMIT") or subprocess.run(command, capture_output=True, text=True).stdout.strip()


@dataclass(frozen=True)
class Run:
    """A handle on one run. It can be pickled, so Ray's training controller logs through it too."""

    uri: str
    id: str

    @property
    def client(self) -> "MlflowClient":
        return _client(self.uri)

    def log_params(self, params: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        self.client.log_batch(self.id, params=[Param(key, str(value)) for key, value in _flatten(params)])

    def log_metrics(self, metrics: Mapping[str, Any], step: int = 0) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        numbers = [(key, value) for key, value in _flatten(metrics) if isinstance(value, int | float)]
        self.client.log_batch(self.id, metrics=[Metric(key, value, now, step) for key, value in numbers])

    def log_folder(self, folder: Path) -> None:
        self.client.log_artifacts(self.id, str(folder), folder.name)


@contextmanager
def stage_run(profile: str, name: str) -> Iterator[Run]:
    uri = tracking_uri()
    client = _client(uri)
    known = client.get_experiment_by_name(f"ioid-{profile}")
    experiment = known.experiment_id if known else client.create_experiment(f"ioid-{profile}")
    tags = {"mlflow.source.git.commit": git_commit()}
    pipeline = _pipeline_id()
    parents = client.search_runs([experiment], f"tags.`ioid.pipeline` = '{pipeline}'") or [
        client.create_run(experiment, run_name="pipeline", tags={**tags, "ioid.pipeline": pipeline})
    ]
    parent = parents[0].info.run_id
    client.update_run(parent, status="RUNNING")
    child = client.create_run(experiment, run_name=name, tags={**tags, "mlflow.parentRunId": parent}).info.run_id
    status = "FAILED"
    try:
        yield Run(uri, child)
        status = "FINISHED"
    finally:
        # No stage knows whether it is the last, so each one closes the parent.
        client.set_terminated(child, status)
        client.set_terminated(parent, status)


def _client(uri: str) -> "MlflowClient":
    # Imported late: it takes seconds, and a bad param should be reported before that.
    from mlflow import MlflowClient

    return MlflowClient(uri, uri)


def _pipeline_id() -> str:
    """Identify the `dvc` process that runs this stage: the nearest ancestor that is not itself inside a stage."""
    process = psutil.Process()
    while "DVC_STAGE" in process.environ() and (parent := process.parent()):
        process = parent
    return f"{socket.gethostname()}-{process.pid}-{process.create_time():.0f}"


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
