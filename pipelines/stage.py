"""What a stage is handed: its settings, its folders, its MLflow run, and a fingerprint of its inputs."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ioid import storage
from ioid.errors import InputError
from pipelines.params import Params, load_params
from pipelines.tracking import Run, stage_run

OUTPUTS = Path("outputs")


@dataclass(frozen=True)
class Stage:
    name: str
    key: str | None
    params: Params
    run: Run
    fingerprint: str
    """A hash of the params, data and code that `dvc.yaml` declares for the stage."""
    cleanups: list[str] = field(default_factory=list)

    @property
    def out(self) -> Path:
        """The folder of the stage's DVC outputs."""
        return OUTPUTS / self.name / (self.key or "")

    @property
    def work(self) -> str:
        """A folder on shared storage that outlives a crash, and that other params, data or code never get."""
        return storage.join(storage.absolute(self.params.ray.storage), self.name, self.fingerprint)

    def discard_work_on_success(self) -> None:
        """Once the outputs are written, checkpoints are of no use, and a forced rerun must not resume from them."""
        self.cleanups.append(self.work)

    def report(self, metrics: dict[str, Any]) -> None:
        """Publish (nested) figures as the stage's DVC metrics, and in MLflow."""
        storage.write_json(self.out / "metrics.json", metrics, indent=True)
        self.run.log_metrics(metrics)


@contextmanager
def open_stage(name: str, key: str | None = None) -> Iterator[Stage]:
    params = load_params()
    files = [Path("dvc.yaml"), *Path("pipelines").glob("*/dvc.yaml")]
    stages = {name: stage for file in files for name, stage in YAML(typ="safe").load(file)["stages"].items()}
    if name not in stages:
        raise InputError(f"dvc.yaml has no stage named {name}")
    declared = stages[name].get("do", stages[name])
    values = asdict(params)
    # Entries with ${...} name the user's files and the items of a foreach, which DVC alone resolves.
    settings = {
        dotted: reduce(dict.__getitem__, dotted.split("."), values)
        for dotted in declared.get("params", [])
        if "${" not in dotted
    }
    hashes = {dep: _hash_path(Path(dep)) for dep in declared.get("deps", []) if "${" not in dep}
    fingerprint = hashlib.sha256(json.dumps([key, settings, hashes], sort_keys=True).encode()).hexdigest()[:16]
    with stage_run(params.profile, f"{name}@{key}" if key else name) as run:
        run.log_params({**settings, "sha256": {dep: hashes[dep] for dep in hashes if dep.startswith("outputs/")}})
        stage = Stage(name, key, params, run, fingerprint)
        stage.out.mkdir(parents=True, exist_ok=True)
        yield stage
    for url in stage.cleanups:
        storage.remove(url)


def _hash_path(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if "__pycache__" not in file.parts and not file.is_dir():
            digest.update(hashlib.sha256(storage.read_bytes(file)).digest())
    return digest.hexdigest()
