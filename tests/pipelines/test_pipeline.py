"""`dvc repro` in a fresh clone: on an embedded Ray, and then on a running one. The tests share that clone."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import mlflow
import psutil
import pyarrow.parquet as pq
import pytest

from tests.pipelines import project

PATIENCE = 900


class Clone:
    def __init__(self, base):
        self.folder, self.guard_log = project.clone(base / "project"), base / "guard.log"
        self.environment = os.environ | {
            "PATH": project.PATH,
            "PYTHONPATH": str(Path(__file__).with_name("guard")),
            "IOID_GUARD_LOG": str(self.guard_log),
            "DVC_SITE_CACHE_DIR": str(base / "dvc"),
            "IOID_PRECISION": "float32",
            "RAY_worker_niceness": "0",
            "RAY_worker_register_timeout_seconds": "600",
        }

    def start(self, command, output, **variables):
        options = {"stdout": output, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        return subprocess.Popen(command.split(), cwd=self.folder, env=self.environment | variables, **options)

    def run(self, command, *, succeeds=True, **variables):
        process = self.start(command, subprocess.PIPE, **variables)
        log = process.communicate(timeout=PATIENCE)[0]
        assert (process.returncode == 0) == succeeds, log
        return SimpleNamespace(log=log, session=process.pid)

    def read(self, name):
        return json.loads((self.folder / "outputs" / name).read_text())

    @property
    def mlflow(self):
        uri = f"sqlite:///{self.folder}/mlflow.db"
        return mlflow.MlflowClient(uri, uri)

    def runs(self):
        return self.mlflow.search_runs([self.mlflow.get_experiment_by_name("ioid-demo").experiment_id])


def survivors(session, seconds):
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            found += [process] * (os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE)
    return psutil.wait_procs(found, timeout=seconds)[1]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return Clone(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def first(clone):
    """The first run, and what later runs will overwrite."""
    run = clone.run("dvc repro")
    return SimpleNamespace(
        log=run.log,
        survivors=survivors(run.session, 60),
        guard=clone.guard_log.read_text().splitlines(),
        runs=clone.runs(),
        weights=project.weights(clone.folder, "train_extraction"),
        f=clone.read("evaluate/metrics.json")["validation"]["f"],
        manifest=clone.read("infer/manifest.json"),
    )


@pytest.fixture(scope="module")
def head(clone, first):
    """The variables that send a stage to a running Ray, with two workers. That Ray cannot import `pipelines`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home, open(f"{home}/log", "w") as log:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        options = f"--port={port} --num-cpus=4 --temp-dir={home} --dashboard-agent-listen-port=0"
        ray = clone.start(
            f"env --chdir={home} ray start --head --block --include-dashboard=false {options}",
            log,
            **token,
            HOME=home,
            PYTHONUNBUFFERED="1",
            RAY_enable_worker_prestart="0",
            RAY_prestart_worker_first_driver="0",
        )
        try:
            while "Ray runtime started" not in (text := Path(log.name).read_text()):
                assert ray.poll() is None, text
                time.sleep(0.2)
            with project.editing(clone.folder) as params:
                params["ray"]["workers"] = 2
            yield SimpleNamespace(variables=token | {"RAY_ADDRESS": f"127.0.0.1:{port}"}, folder=Path(home))
        finally:
            ray.terminate()
            ray.wait()
            for process in survivors(ray.pid, 0):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def test_every_stage_runs_and_says_little(first):
    assert project.stages_run(first.log) == project.STAGES
    assert "train_extraction: step 16 of 16" in first.log
    assert not [line for line in first.log.splitlines() if re.search(r"(?i)warning|\tINFO |\.cc:\d", line)]


def test_no_process_and_no_untracked_file_is_left(clone, first):
    assert first.survivors == []
    assert project.git(clone.folder, "status", "--porcelain") == " M dvc.lock\n"


def test_a_second_run_runs_nothing(clone, first):
    assert project.stages_run(clone.run("dvc repro").log) == []
    assert len(clone.runs()) == len(first.runs)


def test_no_process_asks_for_another_host(first):
    assert [line for line in first.guard if line.startswith("blocked")] == []
    # Ray's head did come to the point at which it would probe, and found the file that stops it.
    assert {line for line in first.guard if line.startswith("bootstrap r")} == {"bootstrap r True"}


def test_mlflow_has_a_parent_and_a_child_for_each_stage(clone, first):
    (parent,) = [run for run in first.runs if "mlflow.parentRunId" not in run.data.tags]
    children = {run.info.run_name: run for run in first.runs if run is not parent}
    assert (len(first.runs), set(children)) == (len(project.STAGES) + 1, set(project.STAGES))
    assert {run.data.tags["mlflow.parentRunId"] for run in children.values()} == {parent.info.run_id}
    commit = project.git(clone.folder, "rev-parse", "HEAD").strip()
    assert {(run.info.status, run.data.tags["mlflow.source.git.commit"]) for run in first.runs} == {
        ("FINISHED", commit)
    }

    training = children["train_extraction"]
    assert training.data.params["extraction.training.validation_size"] == "5"
    assert len(training.data.params["sha256.outputs/split/examples.parquet"]) == 64
    curve = clone.mlflow.get_metric_history(training.info.run_id, "curves.validation.loss")
    assert [point.step for point in curve] == list(range(2, 17, 2))
    assert children["evaluate"].data.metrics["validation.f"] == first.f
    assert clone.mlflow.list_artifacts(children["evaluate"].info.run_id, "pictures")
    assert clone.mlflow.get_model_version("ioid-demo", "1").run_id == children["register"].info.run_id


def test_the_champion_predicts_every_image_once(first):
    rows = pq.read_table(first.manifest["folder"])
    assert sorted(rows["image_id"].to_pylist()) == list(range(1, project.SCENES + 1))
    assert (first.manifest["model"], first.manifest["errors"]) == ("models:/ioid-demo/1", 0)


def test_a_selection_param_reruns_only_selection_and_what_follows_on_the_running_ray(clone, head):
    with project.editing(clone.folder) as params:
        params["selection"]["training"]["phases"][0]["lr"] *= 2
    log = clone.run("dvc repro", **head.variables).log
    assert project.stages_run(log) == ["train_selection", "evaluate", "register", "infer"]
    outputs = [file.read_text() for file in head.folder.glob("session_latest/logs/worker-*.out")]
    assert sum(":actor_name:RayTrainWorker" in text for text in outputs) == 2


def test_two_workers_make_the_same_updates_as_one(clone, first, head):
    shutil.rmtree(clone.folder / "outputs/train_extraction")
    clone.run("python -m pipelines train_extraction", **head.variables)
    assert project.largest_difference(project.weights(clone.folder, "train_extraction"), first.weights) < 1e-4


def test_a_worse_model_does_not_become_champion_even_on_new_validation_data(clone, head):
    holder = clone.mlflow.get_model_version_by_alias("ioid-demo", "champion")
    clone.mlflow.set_model_version_tag("ioid-demo", holder.version, "validation_data", "other data")
    clone.mlflow.set_model_version_tag("ioid-demo", holder.version, "validation_f", "-2")
    (clone.folder / "outputs/evaluate/metrics.json").write_text('{"validation": {"f": -1}}')
    clone.run("python -m pipelines register", **head.variables)
    result = clone.read("register/version.json")
    # Scored anew from its predictions, the holder has the figure that `evaluate` once gave it.
    assert result["holder_f"] == pytest.approx(float(holder.tags["validation_f"]))
    assert not result["champion"]
    assert clone.mlflow.get_model_version_by_alias("ioid-demo", "champion").version == holder.version


def test_a_better_model_becomes_champion(clone, first):
    holder = clone.mlflow.get_model_version_by_alias("ioid-demo", "champion")
    data = clone.mlflow.get_model_version("ioid-demo", clone.read("register/version.json")["version"]).tags
    clone.mlflow.set_model_version_tag("ioid-demo", holder.version, "validation_data", data["validation_data"])
    (clone.folder / "outputs/evaluate/metrics.json").write_text('{"validation": {"f": 101}}')
    clone.run("python -m pipelines register")
    champion = clone.mlflow.get_model_version_by_alias("ioid-demo", "champion")
    assert str(champion.version) == clone.read("register/version.json")["version"] != str(holder.version)


def test_a_photo_that_goes_missing_stops_training_without_retries(clone, head):
    photos = clone.folder / "outputs/fetch/demo/demo"
    shutil.rmtree(photos)
    log = clone.run("python -m pipelines train_interest", succeeds=False, **head.variables).log
    assert log.splitlines()[-1].startswith(f"train_interest: error: {photos}/0")
    assert "worker 0 failed" not in log
    assert (clone.runs()[0].info.status, len(clone.runs()[0].data.metrics)) == ("FAILED", 0)


def test_a_malformed_input_is_named(clone, first):
    (clone.folder / "outputs/fetch/demo/annotations/panoptic_demo.json").write_text('{"images": [')
    log = clone.run("python -m pipelines ingest demo", succeeds=False).log
    assert "panoptic_demo.json" in log
    assert len(log.splitlines()) == 1


def test_a_missing_input_stops_the_first_stage(clone, first):
    with project.editing(clone.folder) as params:
        params["fetch"]["dataset"], params["data"]["root"] = "none", "nowhere"
    log = clone.run("dvc repro", succeeds=False).log
    assert project.stages_run(log) == ["fetch"]
    assert "nowhere/annotations/panoptic_demo.json: no such file" in log


def test_an_unknown_param_stops_the_first_stage(clone, first):
    with project.editing(clone.folder) as params:
        params["selection"]["model"]["depht"] = 3
    log = clone.run("python -m pipelines fetch", succeeds=False).log
    assert log == "fetch: error: params.yaml: selection.model.depht: unknown key\n"
