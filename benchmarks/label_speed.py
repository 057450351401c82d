"""Time and peak memory of `ioid label` and of the data stages, at COCO's size and at a tenth of it."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML

from benchmarks.label_corpus import IMAGES, write_corpus

ROOT = Path(__file__).parents[1]
STAGES = ("fetch", "ingest all", "parse_captions", "match_candidates", "resolve", "split")
_LOAD = "import json, sys; loaded = [json.load(open(name)) for name in sys.argv[1:]]"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def measure(folder: Path, *arguments: str | Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


def prepare_stages(folder: Path, annotations: Path, captions: Path) -> None:
    for name in ("ioid", "pipelines"):
        (folder / name).symlink_to(ROOT / name)
    for name in ("dvc.yaml", "lexicon.toml", "decisions.jsonl"):
        shutil.copy(ROOT / name, folder)
    params = YAML().load(ROOT / "profiles/demo.yaml")
    source = {"images": "none", "annotations": annotations.name, "captions": captions.name, "split": "train"}
    params["fetch"]["dataset"], params["data"] = "none", {"root": ".", "check": "none", "sources": {"all": source}}
    YAML().dump(params, folder / "params.yaml")


def costs(kind: str, images: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own: a child's peak memory starts from its parent's.
        with multiprocessing.Pool(1) as pool:
            annotations, captions = pool.apply(write_corpus, (folder, kind, images))
        prepare_stages(folder, annotations, captions)
        command = ["label", "--captions", str(captions), f"--{kind}", str(annotations), "--out", "interest.json"]
        return {
            "json.load": measure(folder, "-c", _LOAD, annotations, captions),
            "ioid label": measure(folder, "-c", "import ioid.cli as c; raise SystemExit(c.main())", *command),
            **{stage.split()[0]: measure(folder, "-m", "pipelines", *stage.split()) for stage in STAGES},
        }


def main() -> None:
    print("| Annotations | Step | A tenth: CPU s | GB | Whole: s | CPU s | GB | CPU time against `json.load` |")
    print("|---" * 8 + "|")
    for kind in ("panoptic", "instances"):
        tenth, whole = costs(kind, IMAGES // 10), costs(kind, IMAGES)
        for step, cost in whole.items():
            figures = (
                tenth[step].cpu_seconds,
                tenth[step].gigabytes,
                *cost,
                cost.cpu_seconds / whole["json.load"].cpu_seconds,
            )
            print(f"| {kind} | `{step}` | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    main()
