"""Batch inference on Ray Data: its throughput beside the bare predictor's, and its ceiling with a trivial model."""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import psutil
import pyarrow as pa

import ioid
from benchmarks.photos import DATA
from ioid import runtime, sources
from ioid.saved import STARTER
from pipelines import environment

COCO_IMAGES = 123_287


class Reading(NamedTuple):
    photos: int
    seconds: float
    cpu_seconds: float
    megabytes: float


def read_meters(photos: int) -> Reading:
    """Over this process and all of Ray's. Memory is the proportional set size, so shared pages count once."""
    cpu = memory = 0.0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            cpu += sum(process.cpu_times()[:4])
            memory += process.memory_full_info().pss / 1e6
    return Reading(photos, time.monotonic(), cpu, memory)


@contextmanager
def watching(folder: Path, shard_rows: int, marks: Sequence[int]) -> Iterator[list[Reading]]:
    """A reading when each of `marks` parts have been written."""
    readings, over = [], threading.Event()

    def watch() -> None:
        for mark in marks:
            while (parts := len(list(folder.glob("part-*")))) < mark and not over.wait(0.1):
                pass
            readings.append(read_meters(parts * shard_rows))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield readings
    finally:
        over.set()
        thread.join()


def on_ray(model: str, urls: list[str], shard_rows: int, marks: Sequence[int]) -> list[Reading]:
    from pipelines import inference
    from pipelines.compute import RayParams

    params = RayParams("", 1, False, None, "PACK", 1, False, 0, 60)
    numbers = range(len(urls))
    columns = [["benchmark"] * len(urls), numbers, [f"{number:012}.jpg" for number in numbers], urls]
    photos = pa.table(columns, inference.PHOTOS.names).cast(inference.PHOTOS)
    with tempfile.TemporaryDirectory() as folder, watching(Path(folder), shard_rows, marks) as readings:
        manifest = inference.predict_all(params, inference.Model.pin(model), photos, folder, shard_rows)
    assert (manifest["images"], manifest["errors"]) == (len(urls), 0)
    return readings


def bare(model: str, urls: list[str], warm_up: int) -> list[Reading]:
    predictor = ioid.load(model, device="cpu")
    readings: list[Reading] = []
    for photos in (urls[:warm_up], urls[warm_up:]):
        for result in predictor.stream([sources.Photo(url, url, 0) for url in photos]):
            assert isinstance(result, ioid.Instances)
            result.to_coco()
        readings.append(read_meters(warm_up if not readings else len(urls)))
    return readings


class Trivial:
    """Gives every photo the same instances, without decoding it. Its file is still read."""

    def __init__(self, entries: list[dict[str, Any]]) -> None:
        self.entries = entries

    def stream(self, inputs: Sequence[Any]) -> list["Trivial"]:
        return [self] * len(inputs)

    def to_coco(self) -> list[dict[str, Any]]:
        return self.entries


def rates(first: Reading, last: Reading) -> tuple[float, float]:
    photos = last.photos - first.photos
    return photos / (last.seconds - first.seconds), 1000 * (last.cpu_seconds - first.cpu_seconds) / photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(STARTER))
    parser.add_argument("--shards", type=int, default=3, help="timed shards of the comparison, after one of warm-up")
    parser.add_argument("--shard-size", type=int, default=64)
    args = parser.parse_args()
    environment.prepare()
    runtime.reuse_memory()
    from pipelines import inference

    files = [photo.url for photo in sources.list_photos([DATA / "coco-things/images"])]
    urls = list(islice(cycle(files), (args.shards + 1) * args.shard_size))
    alone = rates(*bare(args.model, urls, args.shard_size))
    pooled = rates(*on_ray(args.model, urls, args.shard_size, [1, args.shards + 1]))

    entries = list(islice(cycle(e for found in ioid.load(args.model)(files[:8]) for e in found.to_coco()), 10))
    predict_shard, shards = inference.predict_shard, COCO_IMAGES // inference.SHARD_ROWS
    work = partial(lambda model, folder, _, shard: predict_shard(folder, model, shard), Trivial(entries))
    with mock.patch.object(inference, "predict_shard", work):
        urls = list(islice(cycle(files), COCO_IMAGES))
        readings = on_ray(args.model, urls, inference.SHARD_ROWS, [shards * tenth // 10 for tenth in (1, 4, 7, 10)])
    trivial = rates(readings[0], readings[-1])

    print("| After start-up | Photos a second | CPU ms a photo |\n|---|---|---|")
    for name, (rate, cost) in {"Bare predictor": alone, "Ray Data": pooled, "Ray Data, trivial model": trivial}.items():
        print(f"| {name} | {rate:,.1f} | {cost:.2f} |")
    print(f"| Ray Data over bare | {pooled[0] / alone[0]:.0%} | {pooled[1] / alone[1]:.0%} |")
    print("\n| Rows of the trivial model | Memory of all processes, MB |\n|---|---|")
    for reading in readings:
        print(f"| {reading.photos:,} | {reading.megabytes:,.0f} |")


if __name__ == "__main__":
    main()
