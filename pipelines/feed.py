"""The Ray Data stream that brings a training worker its samples, in the order of its plan."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy

from ioid import samples, storage
from ioid.coco.categories import Category
from ioid.feature_cache import FeatureCache
from ioid.images import InputSize
from ioid.samples import Row, View
from ioid.training.recipe import Draw

Loader = Callable[[Row, int], list[bytes]]
"""From a row and the number of a view to the safetensors files that make up a sample."""

BLOCK_BYTES = 32 << 20
BLOCK_ROWS = 2048
BUFFER_BYTES = 512 << 20
READERS = 8


@dataclass(frozen=True)
class PixelLoader:
    size: InputSize
    categories: Sequence[Category]
    cache: FeatureCache | None

    def __call__(self, row: Row, number: int) -> list[bytes]:
        photo, view = storage.read_bytes(row["image_url"]), View.of(row, number, self.size)
        target = samples.target(row, view, self.categories)
        if self.cache:
            return [safetensors.numpy.save(target), storage.read_bytes(self.cache.url(photo, view))]
        return [safetensors.numpy.save(target | {"image": view.pixels(samples.decode_photo(row, photo))})]


def load_scene(row: Row, number: int) -> list[bytes]:
    return [row["scene"]]


def stream(table: Any, loader: Loader, draws: Sequence[Draw], loaders: int) -> Iterator[list[memoryview]]:
    """`table` is a reference to the rows in Ray's object store, which each node reads without a copy."""
    import ray

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(object_store_memory=BUFFER_BYTES)
    order = ray.put(np.array(draws))

    def load(batch: dict[str, np.ndarray]) -> pa.Table:
        rows, views = ray.get(order)[batch["id"]].T
        source = ray.get(table)
        items = [source.slice(row, 1).to_pylist()[0] for row in rows]
        # Threads hide the latency of a bucket. On a disk they would only contend.
        with ThreadPoolExecutor(1 if storage.is_local(items[0].get("image_url", ".")) else READERS) as pool:
            files = list(pool.map(loader, items, views.tolist()))
        return pa.table({"files": pa.array(files, pa.list_(pa.large_binary()))})

    rows = int(np.clip(BLOCK_BYTES // load({"id": np.zeros(1, int)}).nbytes, 1, BLOCK_ROWS))
    dataset = ray.data.range(len(draws), override_num_blocks=-(-len(draws) // rows)).map_batches(
        load, batch_size=None, compute=ray.data.TaskPoolStrategy(size=loaders)
    )
    for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
        for files in block["files"]:
            yield [memoryview(file.as_buffer()) for file in files.values]
