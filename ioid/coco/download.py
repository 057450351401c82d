"""Downloading COCO 2017: resumable, checked, and only the archives that hold something missing."""

import http.client
import shutil
import time
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from ioid import storage
from ioid.errors import InputError

HOST = "http://images.cocodataset.org"
_YEARS = ("train2017", "val2017")
ARCHIVES = {
    "annotations/annotations_trainval2017.zip": [
        f"annotations/{kind}_{part}.json" for kind in ("captions", "instances") for part in _YEARS
    ],
    "annotations/panoptic_annotations_trainval2017.zip": [
        f"annotations/panoptic_{part}{suffix}" for suffix in (".json", "") for part in _YEARS
    ],
    "zips/val2017.zip": ["val2017"],
    "zips/train2017.zip": ["train2017"],
}
"""The files and folders that each of the host's archives gives. The folders of PNGs are archives within an archive."""

_ATTEMPTS = 5
_TIMEOUT = 60


def fetch_coco(root: str, needed: Iterable[str], downloads: Path, host: str = HOST, pause: float = 2.0) -> list[str]:
    """Put those of the `needed` paths that are COCO's under `root`, unless they are there. Returns the archives."""
    used = []
    needed = {PurePosixPath(path).as_posix() for path in needed}
    for name, contents in ARCHIVES.items():
        wanted = [path for path in contents if path in needed]
        # A folder exists from its first file on, so a marker tells an interrupted unpacking from a finished one.
        marker = storage.join(root, f".{PurePosixPath(name).name}.unpacking")
        if not storage.exists(marker):
            wanted = [path for path in wanted if not _holds(storage.join(root, path))]
        if not wanted:
            continue
        url, archive = storage.join(host, name), downloads / PurePosixPath(name).name
        download(url, archive, pause)
        storage.write_bytes(marker, b"")
        try:
            found = _unpack(archive, root, "", wanted)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            archive.unlink()
            raise InputError(f"{url}: the archive is damaged ({error}). Run again to download it anew") from None
        archive.unlink()
        if lacking := [path for path in wanted if path not in found]:
            raise InputError(f"{url}: the archive has no {lacking[0]}")
        fs, path = storage.filesystem(marker)
        fs.rm_file(path)
        used.append(name)
    return used


def download(url: str, target: Path, pause: float) -> None:
    """Save `url` as `target`, carrying on from the part that an earlier attempt or run left."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, failures = target.with_name(target.name + ".part"), 0
    partial.touch()
    while not target.exists():
        before = partial.stat().st_size
        try:
            _resume(url, partial)
            partial.replace(target)
        except (OSError, http.client.HTTPException) as error:
            failures = 1 if partial.stat().st_size > before else failures + 1
            refused = isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != 429
            if refused or failures == _ATTEMPTS:
                raise InputError(f"{url}: cannot be downloaded: {error}. Run again to carry on") from None
            time.sleep(pause * 2 ** (failures - 1))
    partial.unlink(missing_ok=True)
    partial.with_suffix(".version").unlink(missing_ok=True)


def _resume(url: str, partial: Path) -> None:
    have, version = partial.stat().st_size, partial.with_suffix(".version")
    headers = {"Range": f"bytes={have}-"} if have else {}
    if have and version.exists() and version.read_text():
        headers["If-Range"] = version.read_text()  # A file that has changed since comes whole.
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=_TIMEOUT)
    except urllib.error.HTTPError as error:
        if error.code == 416:  # Nothing is left to send.
            return
        raise
    with response:
        have = have if response.status == 206 else 0
        total = have + int(length) if (length := response.headers.get("Content-Length")) else None
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm.wrapattr(file, "write", total, initial=have, desc=partial.stem, delay=2) as counted,
        ):
            version.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified") or "")
            shutil.copyfileobj(response, counted)
    if total is not None and partial.stat().st_size != total:
        raise ConnectionError(f"the connection closed after {partial.stat().st_size:,} of {total:,} bytes")


def _unpack(archive: Path, root: str, folder: str, wanted: list[str]) -> set[str]:
    """Extract what is `wanted`, and return what of it was found. Reading a member to its end checks its CRC."""
    found = set()
    with zipfile.ZipFile(archive) as opened:
        for member in tqdm(opened.infolist(), f"Unpacking {archive.name}", unit="file", delay=2):
            path = PurePosixPath(folder, member.filename)
            if member.is_dir() or ".." in path.parts:
                continue
            if path.suffix == ".zip" and str(path.with_suffix("")) in wanted:
                inner = archive.with_name(path.name)
                try:
                    with opened.open(member) as source, inner.open("wb") as target:
                        shutil.copyfileobj(source, target)
                    found |= _unpack(inner, root, str(path.parent), wanted)
                finally:
                    inner.unlink(missing_ok=True)
            elif owners := {str(path), str(path.parent)}.intersection(wanted):
                with opened.open(member) as source, storage.writing(storage.join(root, str(path))) as file:
                    shutil.copyfileobj(source, file)
                found |= owners
    return found


def _holds(url: str) -> bool:
    fs, path = storage.filesystem(url)
    return fs.isfile(path) or (fs.isdir(path) and bool(fs.ls(path, detail=False)))
