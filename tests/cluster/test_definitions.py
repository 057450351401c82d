"""The launcher file and the RayJob, against the schemas that Ray and Kubernetes publish."""

import json
import tomllib
from importlib.resources import files

import jsonschema
import kubernetes_validate
import pytest
import ray
from ruamel.yaml import YAML

from pipelines import environment, profiles
from tests.pipelines.project import ROOT

LAUNCHER, JOB = (YAML(typ="safe").load(ROOT / "cluster" / name) for name in ("launcher.yaml", "rayjob.yaml"))
CLUSTER = JOB["spec"]["rayClusterSpec"]


def test_the_launcher_file_fits_rays_schema():
    jsonschema.validate(LAUNCHER, json.loads((files("ray") / "autoscaler/ray-schema.json").read_text()))


@pytest.mark.parametrize("group", [CLUSTER["headGroupSpec"], *CLUSTER["workerGroupSpecs"]])
def test_the_rayjobs_pods_fit_the_kubernetes_schema(group):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}} | group["template"]
    kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)


def test_tokens_are_on_telemetry_is_off_and_ray_is_the_pinned_one():
    assert LAUNCHER["auth_mode"] == CLUSTER["authOptions"]["mode"] == "token"
    dockerfile = (ROOT / "cluster/Dockerfile").read_text()
    assert all(f"{name}={value}" in dockerfile for name, value in environment.NO_TELEMETRY.items() if "RAY" in name)
    pinned = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["pipeline"]
    assert CLUSTER["rayVersion"] == ray.__version__ == next(p for p in pinned if p.startswith("ray[")).split("==")[1]


def test_the_rayjob_has_room_for_the_coco_profile(monkeypatch):
    monkeypatch.chdir(ROOT)
    wanted, (group,) = YAML(typ="safe").load(profiles.render("coco"))["ray"], CLUSTER["workerGroupSpecs"]
    node = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert group["replicas"] * int(node["nvidia.com/gpu"]) >= wanted["workers"]
    assert group["replicas"] * int(node["cpu"]) >= wanted["workers"] * (wanted["cpus_per_worker"] + wanted["loaders"])
