"""Starting Ray on this machine, or joining the cluster at `RAY_ADDRESS`."""

import json
import logging
import os
import secrets
import socket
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
        if self.max_failures < 0 or self.wait_seconds <= 0:
            raise InputError("max_failures cannot be negative, and wait_seconds must be positive")

    @property
    def threads(self) -> int:
        """The CPUs of one worker. Unless they are set, the workers of an embedded Ray share the machine."""
        return self.cpus_per_worker or (1 if on_cluster() else max(1, _cores() // self.workers))


def on_cluster() -> bool:
    return bool(os.environ.get("RAY_ADDRESS"))


@contextmanager
def connect(params: RayParams) -> Iterator[None]:
    """Ray, with room for the workers. An embedded Ray listens on loopback, and is gone afterwards."""
    environment.prepare()
    import ray

    with tempfile.TemporaryDirectory(prefix="ioid-") as home, socket.socket() as deaf:
        try:
            with _quiet_core():
                if on_cluster():
                    _join()
                else:
                    _start(params, Path(home), deaf)
            _wait_for_room(params)
            yield
        finally:
            ray.shutdown()


def require_shared(urls: dict[str, str]) -> None:
    """`refuse_local`, unless the whole of the connected Ray is on this machine."""
    import ray

    nodes = {node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]}
    if on_cluster() and nodes != {ray.util.get_node_ip_address()}:
        refuse_local(urls)


def refuse_local(urls: dict[str, str]) -> None:
    """Refuse paths on this machine's disk, by their names in `urls`."""
    for name, url in urls.items():
        if storage.is_local(url):
            raise InputError(
                f"{name} is the local path {url}, which the cluster's other machines cannot see. "
                "Give a URL such as s3://bucket/ioid"
            )


@contextmanager
def _quiet_core() -> Iterator[None]:
    """Have the driver's C++ log only fatal errors, since it raises a false alarm about each restartable actor."""
    # Ray's own processes start from `os.environ`, which this leaves as it is, so their log files stay whole.
    os.putenv("RAY_BACKEND_LOG_LEVEL", os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal"))
    # The new level is announced on stderr, whatever it is.
    with tempfile.TemporaryFile("w+") as said, open(os.dup(2), "w") as stderr:
        os.dup2(said.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            said.seek(0)
            stderr.writelines(line for line in said if "Set ray log level" not in line)


def _start(params: RayParams, home: Path, deaf: socket.socket) -> None:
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
    # Ray Train would search this machine for any Ray's dashboard. It gets a port of ours that never listens.
    deaf.bind(("127.0.0.1", 0))
    variables["RAY_API_SERVER_ADDRESS"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
    cpus = params.workers * (params.threads + params.loaders) + SPARE_CPUS
    real_home = str(Path.home())
    os.environ.update(variables)
    try:
        ray.init(
            "local",
            num_cpus=cpus,
            include_dashboard=False,
            logging_level=logging.WARNING,
            _system_config={
                # By default a process is started for each logical CPU, which few cores take long over.
                "enable_worker_prestart": False,
                "prestart_worker_first_driver": False,
                # Ray warns at four times this many processes, and the default is the number of cores.
                "worker_maximum_startup_concurrency": cpus,
            },
        )
    finally:
        os.environ["HOME"] = real_home


def _join() -> None:
    import ray

    address = os.environ["RAY_ADDRESS"]
    if "://" in address:
        raise InputError(
            f"RAY_ADDRESS={address}: on a node of the cluster, give the head's HOST:PORT. "
            "From elsewhere, submit a job with `python -m cluster repro`"
        )
    # A submitted job has brought its code and some variables along, and Ray refuses a second value for either.
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")).get("runtime_env", {})
    wanted = environment.for_workers() | {"RAY_ADDRESS": address}
    variables = {name: value for name, value in wanted.items() if name not in job.get("env_vars", {})}
    code = {} if "working_dir" in job else {"py_modules": [str(ROOT / "ioid"), str(ROOT / "pipelines")]}
    host, _, port = address.rpartition(":")
    try:
        if host:  # Ray itself would knock for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=20).close()
        ray.init(logging_level=logging.WARNING, runtime_env={"env_vars": variables, **code})
    except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"cannot join the Ray cluster at RAY_ADDRESS={address}: {error}") from None


def _wait_for_room(params: RayParams) -> None:
    """Ray waits for ever for resources that never come. An autoscaler gets `wait_seconds` to bring them."""
    import ray
    from ray.util.placement_group import placement_group, remove_placement_group

    if not on_cluster():
        if params.gpu and (gpus := int(ray.cluster_resources().get("GPU", 0))) < params.workers:
            raise InputError(f"ray.workers and ray.gpu ask for {params.workers} GPUs, but this machine has {gpus}")
        if params.placement == "STRICT_SPREAD" and params.workers > 1:
            raise InputError("ray.placement STRICT_SPREAD needs a machine for each worker; set RAY_ADDRESS")
        return
    worker = {"CPU": float(params.threads), "GPU": float(params.gpu)}
    groups = [placement_group([worker] * params.workers, params.placement), placement_group([{"CPU": 1.0}])]
    placed = all(group.wait(params.wait_seconds) for group in groups)
    for group in groups:
        remove_placement_group(group)
    if not placed:
        offered = {name: ray.cluster_resources().get(name, 0) for name in worker}
        raise InputError(
            f"the cluster did not place {params.workers} workers of {worker} ({params.placement}), and one CPU to "
            f"load data, within ray.wait_seconds ({params.wait_seconds:g}). In all it has {offered}"
        )


def _import_path() -> list[str]:
    return [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
