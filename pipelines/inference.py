"""Batch inference: a Parquet file of predictions for each shard of photos, and a manifest once all are there."""

import hashlib
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from ioid import storage, tables
from ioid.predictor import Predictor
from ioid.results import Failure
from ioid.sources import Photo
from pipelines import passes
from pipelines.compute import RayParams

SHARD_ROWS = 256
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
PREDICTIONS = tables.declare(
    "predictions",
    1,
    [
        ("source", pa.string()),
        ("image_id", pa.int64()),
        ("file_name", pa.string()),
        ("instances", pa.list_(INSTANCE)),
        ("error", pa.string()),
    ],
)
PHOTO_COLUMNS = ["source", "image_id", "file_name", "image_url"]


def predict_all(params: RayParams, model: Path, model_id: str, photos: pa.Table, root: str) -> dict[str, Any]:
    """The manifest of a folder under `root` that holds a row for each of `photos`. Finished shards are not redone."""
    photos = photos.select(PHOTO_COLUMNS)
    key = hashlib.sha256(orjson.dumps([model_id, SHARD_ROWS, photos.to_pydict()])).hexdigest()[:16]
    folder = storage.join(root, key)
    parts = [storage.join(folder, f"part-{shard:05}.parquet") for shard in range(-(-len(photos) // SHARD_ROWS))]
    photos = photos.append_column("part", [[parts[row // SHARD_ROWS] for row in range(len(photos))]])
    todo = [
        photos.slice(shard * SHARD_ROWS, SHARD_ROWS) for shard, part in enumerate(parts) if not storage.exists(part)
    ]
    remaining = pa.concat_tables([photos.slice(0, 0), *todo])
    for _ in passes.run(params, model, _predict_shard, remaining, SHARD_ROWS, "photos"):
        pass
    written = pa.concat_tables(tables.read_table(part, PREDICTIONS, ["source", "image_id", "error"]) for part in parts)
    if any(written[column].to_pylist() != photos[column].to_pylist() for column in ("source", "image_id")):
        raise RuntimeError(f"{folder} does not hold each image exactly once")
    errors = len(written) - written["error"].null_count
    manifest = {
        "format": 1,
        "model": model_id,
        "folder": folder,
        "parts": parts,
        "images": len(written),
        "errors": errors,
    }
    storage.write_json(storage.join(folder, "_manifest.json"), manifest, indent=True)
    return manifest


def _predict_shard(predictor: Predictor, shard: pa.Table) -> pa.Table:
    rows = shard.to_pylist()
    results = predictor.stream(Photo(row["image_url"], row["file_name"], row["image_id"]) for row in rows)
    for row, result in zip(rows, results, strict=True):
        row |= (
            {"instances": [], "error": result.error} if isinstance(result, Failure) else {"instances": result.to_coco()}
        )
    tables.write_table(rows[0]["part"], pa.Table.from_pylist(rows, PREDICTIONS), PREDICTIONS)
    return pa.table({"part": [rows[0]["part"]]})
