"""Whole-file reads and writes on any fsspec URL. A reader never sees half a file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import fsspec
import orjson
from fsspec.implementations.local import LocalFileSystem

from ioid.errors import InputError

Location = str | os.PathLike[str]


def filesystem(url: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    """The filesystem that serves `url`, and the path on it."""
    try:
        return fsspec.url_to_fs(os.fspath(url))
    except (ImportError, ValueError) as error:
        raise InputError(f"{url}: {error}") from error


def is_local(url: Location) -> bool:
    return isinstance(filesystem(url)[0], LocalFileSystem)


def absolute(url: Location) -> str:
    """`url` in a form that means the same from any working directory."""
    return filesystem(url)[1] if is_local(url) else os.fspath(url)


def join(base: Location, *parts: str) -> str:
    return "/".join([os.fspath(base).rstrip("/"), *parts])


def exists(url: Location) -> bool:
    fs, path = filesystem(url)
    return fs.exists(path)


def list_names(folder: Location) -> list[str]:
    """The names in `folder` now, sorted. A missing folder has none."""
    fs, path = filesystem(folder)
    # A bucket's filesystem answers from its last listing, which hides what other machines have written since.
    fs.invalidate_cache()
    try:
        return sorted(entry.rstrip("/").rpartition("/")[2] for entry in fs.ls(path, detail=False))
    except (FileNotFoundError, NotADirectoryError):
        return []
    finally:
        fs.invalidate_cache()


def remove(url: Location) -> None:
    """Delete a file or a folder, if it is there."""
    fs, path = filesystem(url)
    with suppress(FileNotFoundError):
        fs.rm(path, recursive=True)


def read_bytes(url: Location) -> bytes:
    fs, path = filesystem(url)
    try:
        with fs.open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{url}: no such file") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"{url}: {error.strerror or error}") from None


def read_json(url: Location) -> Any:
    data = read_bytes(url)
    try:
        return orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InputError(f"{url}: not valid UTF-8 JSON: {error}") from None


@contextmanager
def writing(url: Location) -> Iterator[IO[bytes]]:
    """Open `url` for writing. It appears, or is replaced, only if the block ends without an error."""
    fs, path = filesystem(url)
    folder = path.rpartition("/")[0]
    partial = f"{folder}/.{uuid.uuid4().hex}.partial"
    try:
        fs.makedirs(folder, exist_ok=True)
        if fs.isdir(path):
            raise InputError(f"{url}: is a folder, where a file is to be written")
        file = fs.open(partial, "wb")
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{url}: cannot be written: {error}") from None
    try:
        with file:
            yield file
        fs.mv(partial, path)
    except BaseException:
        if fs.exists(partial):
            fs.rm_file(partial)
        raise


def write_bytes(url: Location, data: bytes) -> None:
    with writing(url) as file:
        file.write(data)


def write_json(url: Location, value: Any, *, indent: bool = False) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | (orjson.OPT_INDENT_2 if indent else 0)
    write_bytes(url, orjson.dumps(value, option=options))
