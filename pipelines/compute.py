"""Starting Ray on this machine, or joining the cluster at `RAY_ADDRESS`."""

import logging
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ioid import storage
from ioid.errors import InputError
from pipelines import environment

ROOT = Path(__file__).parents[1]
SPARE_CPUS = 4
"""Logical CPUs of an embedded Ray beyond the workers', so that Ray Data is never starved of slots."""


@dataclass(frozen=True)
class RayParams:
    storage: str
    workers: int
    gpu: bool
    cpus_per_worker: int | None
    placement: Literal["PACK", "SPREAD", "STRICT_SPREAD"]
    loaders: int
    cache_features: bool
    max_failures: int
    wait_seconds: float

    def __post_init__(self) -> None:
        if min(self.workers, self.loaders, 1 if self.cpus_per_worker is None else self.cpus_per_worker) < 1:
            raise InputError("workers, loaders and cpus_per_worker must be at least 1")

    @property
    def threads(self) -> int:
        """The CPUs of one worker. Unless they are set, the workers of an embedded Ray share the machine."""
        return self.cpus_per_worker or (1 if on_cluster() else max(1, _cores() // self.workers))


def on_cluster() -> bool:
    return bool(os.environ.get("RAY_ADDRESS"))


@contextmanager
def connect(params: RayParams) -> Iterator[None]:
    """Ray, with room for the workers. An embedded Ray listens on loopback, and is gone afterwards."""
    import ray

    environment.prepare()
    with tempfile.TemporaryDirectory(prefix="ioid-") as home:
        try:
            if on_cluster():
                _join()
            else:
                _start(params, Path(home))
            _wait_for_room(params)
            yield
        finally:
            ray.shutdown()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Bring an `InputError` back from a worker without the tracebacks that Ray wraps it in."""
    try:
        yield
    except Exception as error:
        if messages := re.findall(r"^ioid\.errors\.InputError: (.+)$", str(error), re.MULTILINE):
            raise InputError(messages[0]) from None
        raise


def require_shared(urls: dict[str, str]) -> None:
    """Refuse paths on the driver's disk, by their names in `urls`, where workers may run on other machines."""
    import ray

    nodes = {node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]}
    if on_cluster() and nodes != {ray.util.get_node_ip_address()}:
        for name, url in urls.items():
            if storage.is_local(url):
                raise InputError(
                    f"{name} is the local path {url}, which the cluster's other machines cannot see. "
                    "Give a URL such as s3://bucket/ioid"
                )


def _start(params: RayParams, home: Path) -> None:
    import ray

    # Without this file, Ray's head asks the metadata services of three clouds where it runs, even with usage
    # statistics off. A private HOME holds it, with links to the user's credentials and caches.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    for entry in Path.home().glob(".*"):
        if entry.name != ".ray":
            (home / entry.name).symlink_to(entry)
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    variables = {"HOME": str(home), "XDG_CACHE_HOME": cache, "PYTHONPATH": os.pathsep.join(_import_path())}
    real_home = str(Path.home())
    os.environ.update(variables)
    try:
        ray.init(
            "local",
            num_cpus=params.workers * (params.threads + params.loaders) + SPARE_CPUS,
            include_dashboard=False,
            logging_level=logging.WARNING,
            # By default a process is started for each logical CPU, which few cores take long over.
            _system_config={"enable_worker_prestart": False, "prestart_worker_first_driver": False},
        )
    finally:
        os.environ["HOME"] = real_home


def _join() -> None:
    import ray

    runtime_env: dict[str, object] = {}
    # A submitted job has brought its code and variables along, and Ray refuses a second set.
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ:
        modules = [str(ROOT / "ioid"), str(ROOT / "pipelines")]
        runtime_env = {"py_modules": modules, "env_vars": environment.NO_TELEMETRY | environment.QUIET}
    try:
        ray.init(logging_level=logging.WARNING, runtime_env=runtime_env)
    except ConnectionError as error:
        raise InputError(f"no Ray cluster answers at RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}") from None


def _wait_for_room(params: RayParams) -> None:
    """Ray waits for ever for resources that never come. An autoscaler gets `wait_seconds` to bring them."""
    import ray
    from ray.util.placement_group import placement_group, remove_placement_group

    if not on_cluster():
        if params.gpu and (gpus := int(ray.cluster_resources().get("GPU", 0))) < params.workers:
            raise InputError(f"ray.workers and ray.gpu ask for {params.workers} GPUs, but this machine has {gpus}")
        return
    worker = {"CPU": float(params.threads), "GPU": float(params.gpu)}
    group = placement_group([*[worker] * params.workers, {"CPU": 1.0}])
    placed = group.wait(params.wait_seconds)
    remove_placement_group(group)
    if not placed:
        offered = {name: ray.cluster_resources().get(name, 0) for name in worker}
        raise InputError(
            f"the cluster did not place {params.workers} workers of {worker}, and one CPU to load data, "
            f"within ray.wait_seconds ({params.wait_seconds:g}). In all it has {offered}"
        )


def _import_path() -> list[str]:
    return [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
