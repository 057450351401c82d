"""Batch inference on a bucket, as a job that loses its driver and then its actors."""

import io
import json
from collections import Counter
from types import SimpleNamespace

import mlflow
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cluster.hosts import wait_for
from tests.cluster.lab import BUCKET, MLFLOW
from tests.pipelines import project

PHOTOS = f"s3://{BUCKET}/photos"
COMMAND = ["predict", PHOTOS, f"--out=s3://{BUCKET}/found", "--model=models:/ioid-demo@trial", "--shard-size=4"]
BAD = {"corrupt.jpg": "damaged", "empty.jpg": "empty", "missing.jpg": "no such file"}


@pytest.fixture(scope="module")
def job(lab, second_try):
    good = {key.rpartition("/")[2]: lab.read(key) for key in lab.keys("data/demo/")}
    photo = next(iter(good.values()))
    for name, data in (good | {"corrupt.jpg": photo[:900], "empty.jpg": b"", "missing.jpg": photo}).items():
        lab.write(f"photos/{name}", data)
    registry = mlflow.MlflowClient(MLFLOW, MLFLOW)
    with lab.user.network():
        registry.set_registered_model_alias("ioid-demo", "trial", "1")

    lab.hold("found/part-000(0[4-9]|1)")
    client = lab.cluster(*COMMAND)
    lab.until_held(client)
    wait_for(lambda: lab.keys("found/part-"), "a finished part", unless_ended=client)
    assert lab.kill("-m pipelines.batch", lab.head)
    client.finish(succeeds=False)
    lab.until_gone("ray::MapWorker")
    interrupted = lab.keys("found/")

    with lab.s3() as s3:
        s3.delete_object(Bucket=BUCKET, Key="photos/missing.jpg")
        first = registry.get_model_version("ioid-demo", "1")
        second = registry.create_model_version("ioid-demo", first.source, first.run_id)
        registry.set_registered_model_alias("ioid-demo", "trial", second.version)
    lab.hold("found/part-000(0[89]|1)")
    client = lab.cluster(*COMMAND)
    lab.until_held(client)
    assert lab.kill("ray::MapWorker", lab.head, lab.worker)
    lab.hold("")
    client.finish()

    manifest = json.loads(lab.read("found/_manifest.json"))
    rows = pa.concat_tables(pq.read_table(io.BytesIO(lab.read(f"found/{part}"))) for part in manifest["parts"])
    return SimpleNamespace(good=good, interrupted=interrupted, manifest=manifest, rows=rows.to_pylist())


def part_writes(lab):
    return Counter(path.removeprefix(f"/{BUCKET}/") for path in lab.writes() if "found/part-" in path)


def test_no_row_is_missing_and_none_doubled(lab, job):
    assert [row["file_name"] for row in job.rows] == sorted([*job.good, *BAD])
    assert lab.keys("found/part-") == [f"found/{part}" for part in job.manifest["parts"]]


def test_bad_images_are_reported_and_the_rest_finish(job):
    errors = {row["file_name"]: row["error"] for row in job.rows if row["error"]}
    assert errors.keys() == BAD.keys()
    assert all(BAD[name] in error for name, error in errors.items())
    assert (job.manifest["images"], job.manifest["errors"]) == (project.SCENES + 3, 3)
    assert any(row["instances"] for row in job.rows)


def test_finished_parts_are_not_redone(lab, job):
    finished = [key for key in job.interrupted if key.startswith("found/part-")]
    assert finished
    assert "found/_manifest.json" not in job.interrupted
    assert [part_writes(lab)[key] for key in finished] == [1] * len(finished)


def test_the_job_keeps_its_version_when_the_alias_moves(job):
    assert job.manifest["model"] == "models:/ioid-demo/1"


def test_running_it_twice_writes_no_row(lab, job):
    before = part_writes(lab)
    lab.cluster(*COMMAND).finish()
    assert part_writes(lab) == before
    assert json.loads(lab.read("found/_manifest.json")) == job.manifest


def test_a_request_that_cannot_be_placed_fails_with_a_message(lab, job):
    before = (lab.project / "params.yaml").read_text()
    with project.editing(lab.project) as params:
        params["ray"].update(gpu=True, wait_seconds=1)
    try:
        log = lab.cluster("predict", PHOTOS, f"--out=s3://{BUCKET}/unplaced").finish(succeeds=False)
    finally:
        (lab.project / "params.yaml").write_text(before)
    assert "the cluster did not place 2 workers of {'CPU': 1.0, 'GPU': 1.0}" in log


def test_a_driver_on_a_node_is_refused_a_local_folder(lab, job):
    submit = ["ray", "job", "submit", "--working-dir=.", "--runtime-env-json"]
    variables = {name: lab.user.environment[name] for name in ("MLFLOW_TRACKING_URI", "AWS_ENDPOINT_URL")}
    command = ["python", "-m", "pipelines.batch", "predict", PHOTOS, "--out=found"]
    client = lab.user.start(*submit, json.dumps({"env_vars": variables}), "--", *command, within="project")
    assert "which the cluster's other machines cannot see" in client.finish(succeeds=False)
