"""The whole demo in a fresh copy of the project: each stage's time, and how long training waits for its data."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import mean

from pipelines import environment

ROOT = Path(__file__).parents[1]


def repro(folder: Path) -> dict[str, float]:
    """The seconds of each stage, with DVC's own."""
    variables = {name: v for name, v in os.environ.items() if name not in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    starts = []
    with subprocess.Popen(["dvc", "repro"], cwd=folder, env=variables, stdout=subprocess.PIPE, text=True) as dvc:
        for line in dvc.stdout or []:
            if line.startswith("Running stage '"):
                starts.append((line.split("'")[1], time.monotonic()))
    if dvc.returncode:
        sys.exit("the demo failed")
    return {name: end - start for (name, start), (_, end) in pairwise([*starts, ("", time.monotonic())])}


def data_waits(folder: Path) -> dict[str, float]:
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    curves = {run.info.run_name: client.get_metric_history(run.info.run_id, "curves.data_wait") for run in runs}
    return {name: mean(point.value for point in curve) for name, curve in curves.items() if curve}


def main() -> None:
    environment.prepare()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        shutil.copy(folder / "profiles/demo.yaml", folder / "params.yaml")
        seconds, waits = repro(folder), data_waits(folder)
        test = json.loads((folder / "outputs/evaluate/metrics.json").read_text())["test"]
    print("| Stage | Seconds | Share of a step spent waiting for data |\n|---|---|---|")
    for name, value in (seconds | {"all": sum(seconds.values())}).items():
        print(f"| {name} | {value:.0f} | {f'{waits[name]:.1%}' if name in waits else ''} |")
    print(f"\nF on test is {test['f']:.1f}, against {test['f_keeping_all']:.1f} for keeping every instance.")


if __name__ == "__main__":
    main()
