"""A folder of results: `predictions.json`, `errors.json`, and pictures."""

import sys
from collections.abc import Iterable
from dataclasses import asdict

import orjson
from tqdm import tqdm

from ioid import storage
from ioid.results import Failure, Instances

PICTURES = "pictures"


def write_results(
    folder: storage.Location, results: Iterable[Instances | Failure], *, total: int, draw: bool = False
) -> list[Failure]:
    """Write results as they come, in constant memory. `predictions.json` appears only when it is whole."""
    failures = []
    with storage.writing(storage.join(folder, "predictions.json")) as file:
        file.write(b"[")
        separator = b"\n"
        for result in tqdm(results, total=total, unit="photo", disable=total < 2, mininterval=_interval()):
            if isinstance(result, Failure):
                failures.append(result)
                continue
            for entry in result.to_coco():
                file.write(separator + orjson.dumps(entry))
                separator = b",\n"
            if draw:
                with storage.writing(storage.join(folder, PICTURES, picture_name(result.file_name))) as picture:
                    result.plot().save(picture, "JPEG", quality=90)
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
    return name if name.endswith(".jpg") else f"{name}.jpg"


def _interval() -> float:
    return 0.2 if sys.stderr.isatty() else 10
