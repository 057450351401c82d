"""The demo pipeline as a Ray job on two nodes, under the faults that conftest.py injects."""

import io
import json

import mlflow
import pyarrow.parquet as pq
import pytest

from tests.cluster.lab import BUCKET, MLFLOW
from tests.pipelines import project


def test_hosts_have_no_route_out_and_no_folder_in_common(lab):
    for host in lab.hosts:
        assert [line.split()[0] for line in host.ip("route show").splitlines()] == ["10.77.0.0/24"]
        assert ("project" in host.start("ls").finish().split()) == (host is lab.user)


def test_training_spans_both_nodes(first_try):
    assert first_try.trainers == [1, 1]


def test_a_killed_worker_and_a_lost_node_resume_from_the_last_checkpoint(first_try):
    resumes = [line.split()[-1] for line in first_try.log.splitlines() if "resuming after step" in line]
    assert list(dict.fromkeys(resumes)) == ["2", "4"]


def test_stages_that_a_killed_job_finished_come_back(first_try):
    assert first_try.fetched == {name.partition("@")[0] for name in project.STAGES[:6]}


def test_checkpoints_of_other_params_are_not_used(first_try, undisturbed):
    assert any("step-000000008" in key for key in first_try.keys)
    assert project.stages_run(undisturbed.log) == ["train_extraction"]
    assert "step 2 of 16" in undisturbed.log
    assert "resuming" not in undisturbed.log


def test_half_written_checkpoints_are_not_used(first_try, second_try):
    assert any(key.endswith(".partial") for key in first_try.keys)
    assert "is damaged, and is not used" in second_try
    assert "resuming after step 6" in second_try


def test_no_finished_stage_is_redone(second_try):
    assert project.stages_run(second_try) == project.STAGES[6:]


def test_the_weights_are_those_of_an_undisturbed_run(lab, undisturbed, second_try):
    assert project.largest_difference(project.weights(lab.project, "train_extraction"), undisturbed.weights) < 1e-6


def test_dvc_finds_the_users_folder_up_to_date(lab, second_try):
    assert json.loads(lab.user.start("dvc", "status", "--json", "dvc.yaml", within="project").finish()) == {}
    assert lab.keys("ioid/train_") == []


def test_the_outage_lost_no_point_of_the_curves(lab, second_try):
    with lab.user.network():
        client = mlflow.MlflowClient(MLFLOW)
        experiment = client.get_experiment_by_name("ioid-demo").experiment_id
        last = client.search_runs([experiment], "attributes.run_name = 'train_extraction'")[0]
        curve = client.get_metric_history(last.info.run_id, "curves.train.loss")
    assert sorted({point.step for point in curve}) == [8, 10, 12, 14, 16]
    assert last.data.tags["mlflow.source.git.commit"] == project.git(lab.project, "rev-parse", "HEAD").strip()


def test_the_registered_model_predicted_every_image(lab, second_try):
    manifest = json.loads((lab.project / "outputs/infer/manifest.json").read_text())
    folder = manifest["folder"].removeprefix(f"s3://{BUCKET}/")
    (part,) = [pq.read_table(io.BytesIO(lab.read(f"{folder}/{name}"))) for name in manifest["parts"]]
    assert manifest["model"] == "models:/ioid-demo/1"
    assert sorted(part["image_id"].to_pylist()) == list(range(1, project.SCENES + 1))


def test_a_client_with_the_wrong_token_is_refused(lab):
    log = lab.cluster("repro", RAY_AUTH_TOKEN="0" * 64).finish(succeeds=False)
    assert "token" in log
    assert "submitted" not in log
    assert "Traceback" not in log


@pytest.mark.parametrize(
    ("arguments", "variables", "reason"),
    [
        (["predict", "photos", "--out", "s3://lab/out"], {}, "a PATH is the local path photos"),
        (["repro"], {"MLFLOW_TRACKING_URI": ""}, "Set MLFLOW_TRACKING_URI"),
    ],
)
def test_local_paths_are_refused_before_submission(lab, arguments, variables, reason):
    assert reason in lab.cluster(*arguments, **variables).finish(succeeds=False)
