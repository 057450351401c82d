"""A fresh clone of the project, with a demo so small that starting its processes takes most of its time."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import safetensors.numpy
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
STAGES = [
    "fetch", "ingest@demo", "parse_captions", "match_candidates", "resolve", "split", "train_extraction",
    "train_interest", "extract_instances", "train_selection", "evaluate", "register", "infer",
]  # fmt: skip
SCENES = 40
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def clone(folder):
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file() and not name.startswith(("tests/", "docs/", "benchmarks/")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for lock in folder.rglob("dvc.lock"):
        lock.write_text("schema: '2.0'\nstages: {}\n")
    shutil.copy(folder / "profiles/demo.yaml", folder / "params.yaml")
    with editing(folder) as params:
        params["fetch"]["demo"]["scenes"] = SCENES
        params["data"]["sources"]["demo"]["split"] = {"train": 0.5, "validation": 0.25, "test": 0.25}
        params["fusion"]["min_score"] = 0.05
        for section, lengths in {"extraction": [10, 2, 4], "interest": [2], "selection": [8]}.items():
            # An odd size leaves two workers with unequal shares.
            params[section]["training"]["validation_size"] = 5
            for phase, steps in zip(params[section]["training"]["phases"], lengths, strict=True):
                phase.update(steps=steps, batch=4, micro_batch=2, checkpoint_every=2)
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Start")
    return folder


@contextmanager
def editing(folder):
    params = YAML().load(folder / "params.yaml")
    yield params
    YAML().dump(params, folder / "params.yaml")


def stages_run(log):
    return [line.split("'")[1] for line in log.splitlines() if line.startswith("Running stage '")]


def weights(folder, stage):
    return safetensors.numpy.load_file(folder / "outputs" / stage / "model/model.safetensors")


def largest_difference(first, second):
    assert first.keys() == second.keys()
    return max(float(abs(first[name] - second[name]).max()) for name in first)
