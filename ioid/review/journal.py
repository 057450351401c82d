"""Appending to the decisions file, which other servers, git and editors may change too."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import orjson

from ioid.errors import InputError
from ioid.review.decisions import HEADER, Decisions, Entry, encode, parse, record, whole_lines


class Journal:
    """The file must be local: fsspec can neither lock a file nor wait for it to reach the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.decisions: Decisions = {}
        """Another object whenever the file had to be read again."""
        self._stamp: tuple[int, ...] = ()
        self._end = 0

    @contextmanager
    def locked(self) -> Iterator[FileIO]:
        """Keep other threads and servers out, with `decisions` up to date."""
        try:
            with FileIO(self.path, "a+") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if (stamp := _stamp(file)) != self._stamp:
                    file.seek(0)
                    data = file.readall()
                    self.decisions = parse(data, self.path)
                    self._stamp, self._end = stamp, len(whole_lines(data))
                if not self._end:
                    self._write(file, orjson.dumps(HEADER) + b"\n")
                    _sync_folder(self.path.parent)
                yield file
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from None

    def append(self, file: FileIO, entries: Sequence[Entry]) -> None:
        """When this returns, the entries are on the disk. If it fails, none of them is in the file."""
        unfinished = os.pread(file.fileno(), 1, self._end - 1) != b"\n"
        self._write(file, b"\n" * unfinished + b"".join(map(encode, entries)))
        for entry in entries:
            record(self.decisions, entry)

    def _write(self, file: FileIO, data: bytes) -> None:
        file.truncate(self._end)
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(self._end)
            raise
        self._stamp, self._end = _stamp(file), file.tell()


def _stamp(file: FileIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
