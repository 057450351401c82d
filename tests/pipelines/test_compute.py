import socket
from dataclasses import replace

import pytest
from ray._common.usage import usage_lib

from ioid.errors import InputError
from pipelines import compute, environment, errors
from pipelines.params import load_params
from tests.pipelines.project import ROOT

PARAMS = load_params(ROOT / "profiles/demo.yaml").ray


def test_the_bootstrap_file_is_what_stops_rays_metadata_probes(tmp_path, monkeypatch):
    """The probes are stubbed out. If this fails with a new Ray, `compute` needs another way to stop them."""
    probes = []
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: probes.append(1))
    file = tmp_path / "ray_bootstrap_config.yaml"
    usage_lib.get_cluster_config_to_report(str(file))
    assert probes == [1]
    file.write_text("{}")
    usage_lib.get_cluster_config_to_report(str(file))
    assert probes == [1]


def test_an_address_where_nothing_listens_fails_at_once(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", address := f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match=f"cannot join .*{address}"), compute.connect(PARAMS):
            pass


def test_local_paths_are_refused_by_name():
    compute.refuse_local({"ray.storage": "memory://bucket/ioid"})
    with pytest.raises(InputError, match=r"data\.root is the local path data/coco"):
        compute.refuse_local({"ray.storage": "memory://bucket/ioid", "data.root": "data/coco"})


@pytest.mark.parametrize("change", [{"workers": 0}, {"cpus_per_worker": 0}, {"max_failures": -1}, {"wait_seconds": 0}])
def test_settings_that_would_hang_are_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        replace(PARAMS, **change)


def test_workers_are_told_where_the_store_is_but_get_no_keys(monkeypatch):
    for name in ("AWS_ENDPOINT_URL", "AWS_SECRET_ACCESS_KEY", "AWS_MAX_ATTEMPTS", "RAY_AUTH_TOKEN"):
        monkeypatch.setenv(name, "mine")
    variables = environment.for_workers()
    assert {name for name, value in variables.items() if value == "mine"} == {"AWS_ENDPOINT_URL", "AWS_MAX_ATTEMPTS"}
    assert variables.items() >= environment.NO_TELEMETRY.items()


def test_a_store_that_stays_away_is_told_in_a_line():
    trace = "Traceback:\n  ...\nbotocore.exceptions.EndpointConnectionError: Could not connect\n"
    with pytest.raises(SystemExit, match=r"^infer: error: the store failed: Could not connect\. .* resume$"):  # noqa: SIM117
        with errors.exiting("infer"), errors.from_workers():
            raise RuntimeError(trace)


def test_a_bug_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError), errors.exiting("infer"), errors.from_workers():
        raise ZeroDivisionError
