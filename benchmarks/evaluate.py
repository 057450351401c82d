"""How long `ioid evaluate` takes over 9,000 images, against decoding their panoptic PNGs with Pillow and nothing else.

The images are copies of the 53 real test photos' annotations. Each segment has one result, shifted by a few pixels.
The command's time includes its start-up, reading both JSON files, and the bootstrap.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.photos import DATA
from ioid import storage
from ioid.coco import masks

IMAGES = 9000
SHIFT = 3
ANNOTATIONS = DATA / "coco-panoptic/annotations"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        entries = _write_files(folder)

        def decode() -> None:
            for file in (folder / "masks").iterdir():
                with Image.open(file) as image:
                    np.asarray(image)

        def score(results: str) -> None:
            files = [f"--truth={folder}/truth.json", f"--masks={folder}/masks", f"--pred={folder / results}"]
            subprocess.run(
                [Path(sys.executable).with_name("ioid"), "evaluate", *files], check=True, capture_output=True
            )

        jobs = {
            "Decode the PNGs": decode,
            f"Score {entries['selected.json']:,} instances of interest": lambda: score("selected.json"),
            f"Score {entries['all.json']:,} instances, as from `--all`": lambda: score("all.json"),
        }
        times = {title: _seconds(job) for title, job in jobs.items()}
    base_cpu, base_wall = times["Decode the PNGs"]
    print(f"| {IMAGES:,} images | CPU seconds | Against decoding | Wall seconds | Against decoding |")
    print("|---|---|---|---|---|")
    for title, (cpu, wall) in times.items():
        print(f"| {title} | {cpu:.1f} | {cpu / base_cpu:.2f} | {wall:.1f} | {wall / base_wall:.2f} |")


def _write_files(folder: Path) -> dict[str, int]:
    """Write the truth, its PNGs and two results files, and give the length of each of those."""
    truth, pngs = storage.read_json(ANNOTATIONS / "interest_val2017.json"), ANNOTATIONS / "panoptic_val2017"
    sizes = {image["id"]: image for image in truth["images"]}
    originals = [(entry, _results(entry, pngs)) for entry in truth["annotations"]]
    images, annotations, results = [], [], list[dict[str, Any]]()
    (folder / "masks").mkdir()
    for image_id, (entry, found) in zip(range(IMAGES), cycle(originals)):
        shutil.copyfile(pngs / entry["file_name"], folder / f"masks/{image_id}.png")
        images.append(sizes[entry["image_id"]] | {"id": image_id, "file_name": f"{image_id}.jpg"})
        annotations.append(
            {"image_id": image_id, "file_name": f"{image_id}.png", "segments_info": entry["segments_info"]}
        )
        results += [result | {"image_id": image_id, "file_name": f"{image_id}.jpg"} for result in found]
    document = {"images": images, "annotations": annotations, "categories": truth["categories"]}
    lists = {"all.json": results, "selected.json": [result for result in results if result["is_ioi"]]}
    for name, value in {"truth.json": document, **lists}.items():
        storage.write_json(folder / name, value)
    return {name: len(entries) for name, entries in lists.items()}


def _results(entry: dict[str, Any], pngs: Path) -> list[dict[str, Any]]:
    shifted, segments = np.roll(masks.read_panoptic(str(pngs / entry["file_name"])), SHIFT, 1), entry["segments_info"]
    return [
        {"segmentation": rle, "score": 0.9} | {key: segment[key] for key in ("category_id", "is_ioi")}
        for segment, rle in zip(segments, masks.encode_segments(shifted, [s["id"] for s in segments]), strict=True)
    ]


def _seconds(job: Callable[[], None]) -> tuple[float, float]:
    """CPU time, with that of child processes, and wall time."""
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    job()
    return sum(os.times()[:4]) - cpu, time.perf_counter() - wall


if __name__ == "__main__":
    main()
