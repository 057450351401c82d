"""DVC's state on its way between the user and a job: outputs through a DVC remote, and the rest in an archive."""

import hashlib
import io
import logging
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dvc.repo import Repo

from ioid import storage
from ioid.errors import InputError
from pipelines import compute, tracking
from pipelines.params import PARAMS_FILE, Params

FORMAT = 1


def check_shared(params: Params) -> None:
    """A job's disk is gone when it ends, and its workers never see it."""
    compute.refuse_local({"ray.storage": params.ray.storage, "data.root": params.data.root})
    check_registry()


def check_registry() -> None:
    if (uri := tracking.tracking_uri()).startswith(("sqlite:", "file:")) or ":" not in uri:
        raise InputError(
            f"MLflow's store is the local {uri}, which the cluster cannot see. Set MLFLOW_TRACKING_URI to a server"
        )


@dataclass(frozen=True)
class State:
    """The progress of the project in the current folder."""

    remote: str
    archive: str
    """Named after the point that a job starts from, so that a second try finds what the first one finished."""

    @classmethod
    def starting_here(cls, params: Params) -> "State":
        start = hashlib.sha256(b"".join(file.read_bytes() for file in [PARAMS_FILE, *_locks()])).hexdigest()[:16]
        root = storage.join(params.ray.storage, "dvc")
        return cls(storage.join(root, "cache"), storage.join(root, f"states-{FORMAT}", f"{start}.zip"))

    def exists(self) -> bool:
        return storage.exists(self.archive)

    def save(self) -> None:
        """Outputs go first, so that the archive never names one that is not there."""
        with self._repo() as repo:
            repo.push()
            uncached = [Path(out.fs_path) for out in repo.index.outs if out.is_in_repo and not out.use_cache]
        files = [file.relative_to(Path.cwd()) for out in uncached for file in [out, *out.rglob("*")] if file.is_file()]
        with storage.writing(self.archive) as target, zipfile.ZipFile(target, "w") as archive:
            for file in [*_locks(), *files]:
                archive.writestr(file.as_posix(), file.read_bytes())

    def load(self) -> None:
        if self.exists():
            zipfile.ZipFile(io.BytesIO(storage.read_bytes(self.archive))).extractall()
        with self._repo() as repo:
            if made := [os.path.relpath(out.fs_path) for out in repo.index.outs if out.use_cache and out.hash_info]:
                repo.pull(made, force=True, allow_missing=True)

    @contextmanager
    def _repo(self) -> Iterator[Repo]:
        """With the remote in memory only, and without a warning for each stage that has not run yet."""
        before = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            with Repo(config={"core": {"remote": "job"}, "remote": {"job": {"url": self.remote}}}) as repo:
                yield repo
        finally:
            logging.disable(before)


def _locks() -> list[Path]:
    return sorted([*Path().glob("dvc.lock"), *Path("pipelines").glob("*/dvc.lock")])
