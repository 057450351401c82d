"""A folder of results: `predictions.json`, `errors.json`, and pictures."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import orjson
from tqdm import tqdm

from ioid import sources, storage
from ioid.errors import InputError
from ioid.results import Failure, Instances

PICTURES = "pictures"
OURS = re.compile(rb'\[\s*(\]|\{\s*("image_id":\d+,)?"file_name")')
"""How both of our JSON files begin."""


def write_results(
    folder: storage.Location, results: Iterable[Instances | Failure], *, total: int, draw: bool = False
) -> list[Failure]:
    """`write_entries`, with progress and perhaps pictures."""

    def entries() -> Iterator[list[dict[str, Any]] | Failure]:
        if draw:
            _claim_pictures(storage.join(folder, PICTURES))
        for result in tqdm(results, total=total, unit="photo", disable=total < 2, mininterval=_interval()):
            if draw and not isinstance(result, Failure):
                with storage.writing(storage.join(folder, PICTURES, picture_name(result.file_name))) as picture:
                    result.plot().save(picture, "JPEG", quality=90)
            yield result if isinstance(result, Failure) else result.to_coco()

    return write_entries(folder, entries())


def write_entries(folder: storage.Location, photos: Iterable[list[dict[str, Any]] | Failure]) -> list[Failure]:
    """Write COCO entries as they come, in constant memory. `predictions.json` appears only when it is whole."""
    for name in ("predictions.json", "errors.json"):
        fs, path = storage.filesystem(storage.join(folder, name))
        if fs.isfile(path) and not OURS.match(fs.head(path)):
            raise _foreign(path)
    failures = []
    with storage.writing(storage.join(folder, "predictions.json")) as file:
        file.write(b"[")
        separator = b"\n"
        for photo in photos:
            if isinstance(photo, Failure):
                failures.append(photo)
                continue
            for entry in photo:
                file.write(separator + orjson.dumps(entry))
                separator = b",\n"
        file.write(b"\n]\n")
        storage.write_json(storage.join(folder, "errors.json"), [asdict(f) for f in failures], indent=True)
    return failures


def exit_status(folder: storage.Location, failures: list[Failure]) -> int:
    """1, with a word on stderr, if any photo could not be read."""
    for failure in failures[:5]:
        print(f"ioid: {failure.file_name}: {failure.error}", file=sys.stderr)
    if failures:
        print(f"ioid: {len(failures)} unreadable; see {storage.join(folder, 'errors.json')}", file=sys.stderr)
    return int(bool(failures))


def picture_name(file_name: str) -> str:
    """A relative path that keeps `a.png` apart from `a.jpg`, and cannot leave its folder."""
    name = "/".join(part for part in file_name.replace(":", "_").split("/") if part not in ("", ".", ".."))
    return name if name.endswith(".jpg") and not sources.has_photo_suffix(name[:-4]) else f"{name}.jpg"


def _claim_pictures(folder: str) -> None:
    fs, path = storage.filesystem(folder)
    if fs.exists(path) and fs.ls(path) and not fs.exists(storage.join(path, sources.DRAWN)):
        raise _foreign(folder)
    storage.write_bytes(storage.join(folder, sources.DRAWN), b"")


def _foreign(path: str) -> InputError:
    return InputError(f"{path} was not written by ioid, and would be overwritten; choose another folder")


def _interval() -> float:
    return 0.2 if sys.stderr.isatty() else 10
