"""Batch inference: a Parquet file of predictions for each shard of photos, and a manifest once all are there."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
from PIL import Image

from ioid import storage, tables
from ioid.errors import InputError
from ioid.predictor import Input, Predictor
from ioid.results import Failure
from pipelines import compute, dataset, passes
from pipelines.compute import RayParams

SHARD_ROWS = 256
READERS = 16
MANIFEST = "_manifest.json"
FORMAT = 1
NAMES = [("source", pa.string()), ("image_id", pa.int64()), ("file_name", pa.string())]
PHOTOS = tables.declare("photos", FORMAT, [*NAMES, ("image_url", pa.string())])
INSTANCE = pa.struct(
    [
        ("category_id", pa.int32()),
        ("bbox", pa.list_(pa.float32())),
        ("segmentation", pa.struct([("size", pa.list_(pa.int32())), ("counts", pa.string())])),
        ("score", pa.float64()),
        ("interest", pa.float64()),
        ("is_ioi", pa.bool_()),
    ]
)
PREDICTIONS = tables.declare("predictions", FORMAT, [*NAMES, ("instances", pa.list_(INSTANCE)), ("error", pa.string())])


@dataclass(frozen=True)
class Model:
    """One version of a model, whatever becomes of the alias or folder that named it."""

    uri: str
    id: str
    """The run that registered it, or the hash of a folder's files."""

    @classmethod
    def pin(cls, uri: str) -> "Model":
        if uri.startswith("models:/"):
            from ioid import registry

            version = registry.resolve(uri)
            return cls(f"models:/{version.name}/{version.version}", str(version.run_id))
        files = [storage.read_bytes(storage.join(uri, name)) for name in ("model.json", "model.safetensors")]
        return cls(storage.absolute(uri), hashlib.sha256(b"".join(files)).hexdigest()[:32])

    def download(self, folder: str) -> Path:
        if self.uri.startswith("models:/"):
            from ioid import registry

            return registry.download(self.uri, folder)
        fs, path = storage.filesystem(self.uri)
        fs.get(storage.join(path, ""), storage.join(folder, ""), recursive=True)
        return Path(folder)


def folder_for(root: str, model: Model, photos: pa.Table) -> str:
    """A folder that no other model or set of photos gets."""
    contents = [FORMAT, SHARD_ROWS, model.uri, model.id, photos.select(PHOTOS.names).to_pydict()]
    return storage.join(root, hashlib.sha256(orjson.dumps(contents)).hexdigest()[:16])


def predict_all(
    params: RayParams, model: Model, photos: pa.Table, folder: str, shard_rows: int = SHARD_ROWS
) -> dict[str, Any]:
    """Give `folder` a row for each of `photos`, and return its manifest. Finished shards are not redone."""
    photos = photos.select(PHOTOS.names)
    shards = {
        f"part-{number:05}.parquet": photos.slice(start, shard_rows)
        for number, start in enumerate(range(0, len(photos), shard_rows))
    }
    errors = _check(folder, shards)
    if todo := {name: shard for name, shard in shards.items() if name not in errors}:
        if errors:
            print(f"resuming: {len(errors)} of {len(shards)} parts are already written", flush=True)
        storage.remove(storage.join(folder, MANIFEST))
        rows = pa.concat_tables(shard.append_column("part", [[name] * len(shard)]) for name, shard in todo.items())
        with tempfile.TemporaryDirectory() as temporary, compute.connect(params):
            compute.require_shared(dataset.locations(photos, folder))
            work = partial(predict_shard, folder)
            for _ in passes.run(params, model.download(temporary), work, rows, shard_rows, "photos"):
                pass
        errors |= _check(folder, todo)
    if missing := shards.keys() - errors.keys():
        raise RuntimeError(f"{storage.join(folder, min(missing))} does not hold each of its photos exactly once")
    manifest = {
        "format": FORMAT,
        "model": model.uri,
        "model_id": model.id,
        "folder": folder,
        "images": len(photos),
        "errors": sum(errors.values()),
        "parts": list(shards),
    }
    storage.write_json(storage.join(folder, MANIFEST), manifest, indent=True)
    return manifest


def read_rows(folder: str) -> Iterator[dict[str, Any]]:
    """The rows of a finished folder, in the order of its photos, with one part in memory at a time."""
    if not storage.exists(url := storage.join(folder, MANIFEST)):
        raise InputError(f"{folder} has no {MANIFEST}: it is not the folder of a finished job")
    parts = (tables.read_table(storage.join(folder, name), PREDICTIONS) for name in storage.read_json(url)["parts"])
    return (row for part in parts for row in part.to_pylist())


def predict_shard(folder: str, predictor: Predictor, shard: pa.Table) -> pa.Table:
    rows = shard.to_pylist()
    # These threads hide a bucket's latency. The predictor's own decode.
    with ThreadPoolExecutor(READERS) as pool:
        reads = [pool.submit(storage.read_bytes, row["image_url"]) for row in rows]
        inputs = [Input(row["file_name"], row["image_id"], _decoder(r)) for row, r in zip(rows, reads, strict=True)]
        for row, result in zip(rows, predictor.stream(inputs), strict=True):
            row["instances"], row["error"] = (
                ([], result.error) if isinstance(result, Failure) else (result.to_coco(), None)
            )
    tables.write_table(storage.join(folder, rows[0]["part"]), pa.Table.from_pylist(rows, PREDICTIONS), PREDICTIONS)
    return shard.select(["part"]).take([0])


def _decoder(read: Future[bytes]) -> Callable[[], Image.Image]:
    return lambda: Input.of(read.result()).decode()


def _check(folder: str, shards: dict[str, pa.Table]) -> dict[str, int]:
    """The parts that are there, and hold just their shard's photos, with the number of unreadable ones in each."""
    names = [name for name, _ in NAMES]

    def count_errors(name: str) -> int | None:
        try:
            part = tables.read_table(storage.join(folder, name), PREDICTIONS, [*names, "error"])
        except InputError:
            return None
        whole = part.select(names).to_pydict() == shards[name].select(names).to_pydict()
        return len(part) - part["error"].null_count if whole else None

    present = sorted(shards.keys() & storage.list_names(folder))
    with ThreadPoolExecutor(READERS) as pool:
        counts = zip(present, pool.map(count_errors, present), strict=True)
        return {name: count for name, count in counts if count is not None}
