"""Batch inference on Ray over any folder or bucket of photos, outside the DVC pipeline."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ioid import runtime, sources, storage
from ioid.errors import InputError
from pipelines import environment, errors

JOB, PHOTOS = "_job.json", "_photos.parquet"


def add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="photos, folders, globs or fsspec URLs")
    parser.add_argument("--out", required=True, metavar="DIR", help="where the Parquet files go")
    parser.add_argument("--model", help="a registry URI or a model folder (default: the champion of registry.name)")
    parser.add_argument("--shard-size", type=int, default=256, metavar="N", help="photos in a Parquet file")


def predict(paths: list[str], out: str, model: str | None, shard_size: int) -> dict[str, Any]:
    """The first run records the model's version and the list of photos in `out`, and later runs keep to them."""
    with runtime.loading():
        import pyarrow as pa

        from ioid import tables
        from pipelines import inference
        from pipelines.params import load_params

    if shard_size < 1:
        raise InputError("--shard-size must be at least 1")
    params, out = load_params(), storage.absolute(out)
    model = model or f"models:/{params.registry.name}@champion"
    request = {"paths": [storage.absolute(path) for path in paths], "model": model, "shard_size": shard_size}
    present = storage.list_names(out)
    if JOB not in present:
        if any(name != PHOTOS and not name.startswith(".") for name in present):
            raise InputError(f"{out} holds other files; give an empty folder as --out")
        pinned = inference.Model.pin(model)
        rows = [
            {"source": "photos", "image_id": photo.image_id, "file_name": photo.file_name, "image_url": photo.url}
            for photo in sources.list_photos(paths)
        ]
        tables.write_table(storage.join(out, PHOTOS), pa.Table.from_pylist(rows, inference.PHOTOS), inference.PHOTOS)
        job = {"format": inference.FORMAT, "request": request, "model": asdict(pinned)}
        storage.write_json(storage.join(out, JOB), job, indent=True)
    job = storage.read_json(storage.join(out, JOB))
    if (job.get("format"), job.get("request")) != (inference.FORMAT, request):
        raise InputError(f"{out} holds another job, {job.get('request')}; give another --out")
    pinned = inference.Model(**job["model"])
    if inference.Model.pin(pinned.uri) != pinned:
        raise InputError(f"{pinned.uri} has changed since the job in {out} began; give another --out")
    photos = tables.read_table(storage.join(out, PHOTOS), inference.PHOTOS)
    if JOB in present:
        print(f"{out} keeps to the {len(photos)} photos and the model {pinned.uri} that it began with", flush=True)
    return inference.predict_all(params.ray, pinned, photos, out, shard_size)


def export(folder: str, out: str, *, everything: bool, source: str | None) -> int:
    """Write a finished folder as `ioid predict` would have, and give the number of unreadable photos."""
    from ioid import outputs
    from ioid.results import Failure
    from pipelines import inference

    rows = inference.read_rows(folder)

    def entries() -> Iterator[list[dict[str, Any]] | Failure]:
        seen = set()
        for row in rows:
            seen.add(row["source"])
            if source in (None, row["source"]):
                names = {"image_id": row["image_id"], "file_name": row["file_name"]}
                found = [names | instance for instance in row["instances"] if everything or instance["is_ioi"]]
                yield found if row["error"] is None else Failure(row["file_name"], row["error"])
        if source not in (None, *seen):
            raise InputError(f"{folder} has no source {source!r}, only {', '.join(sorted(seen))}")

    return len(outputs.write_entries(out, entries()))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m pipelines.batch", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")
    add_predict_arguments(commands.add_parser("predict", help="write predictions as Parquet; run it again to resume"))
    exporter = commands.add_parser("export", help="turn a finished folder into predictions.json and errors.json")
    exporter.add_argument("folder", help="the --out of predict, or the folder that the infer stage names")
    exporter.add_argument("--out", required=True, metavar="DIR")
    exporter.add_argument("--all", action="store_true", help="also write the instances that are not of interest")
    exporter.add_argument("--source", help="only this one of data.sources")
    args = parser.parse_args(argv)
    environment.prepare()
    with errors.exiting(args.command):
        if args.command == "predict":
            manifest = predict(args.paths, args.out, args.model, args.shard_size)
            print("{images} photos, {errors} unreadable: predictions of {model} are in {folder}".format(**manifest))
        else:
            failures = export(args.folder, args.out, everything=args.all, source=args.source)
            print(f"wrote {storage.join(args.out, 'predictions.json')}; errors.json lists {failures} unreadable")


if __name__ == "__main__":
    main()
