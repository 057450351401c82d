import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cluster.lab import Lab
from tests.pipelines import project

CHECKPOINTS = "ioid/train_extraction/"
OUTAGE_SECONDS = 20


def checkpoint(step):
    return f"train_extraction/.*/step-{step:09}"


@pytest.fixture(scope="session")
def lab():
    with ExitStack() as stack:
        # Not under pytest's folder, which is too long a path for Ray's sockets.
        yield Lab(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lab", dir="/tmp"))), stack)


@pytest.fixture(scope="session")
def first_try(lab):
    """The pipeline loses a worker, then a node, then its driver and the user's terminal.

    Each fault strikes while the store stalls the write of a checkpoint, so it meets the same step on any machine.
    """
    lab.hold(checkpoint(4))
    client = lab.cluster("repro")
    lab.until_held(client)
    trainers = [len(node.descendants("ray::RayTrainWorker")) for node in (lab.head, lab.worker)]
    lab.kill("ray::RayTrainWorker", lab.worker)
    client.until("resuming after step 2")

    lab.hold(checkpoint(6))
    lab.until_held(client)
    lab.worker.kill()
    lab.add_worker()
    client.until("resuming after step 4")

    lab.hold(checkpoint(10))
    lab.until_held(client)
    client.kill()
    assert lab.kill("-m (pipelines train_extraction|cluster.job)", lab.head) >= 2
    lab.cluster("fetch").finish()
    fetched = {path.name for path in (lab.project / "outputs").iterdir()}
    lab.until_gone("ray::RayTrainWorker")
    lab.hold("")
    return SimpleNamespace(log=client.log, trainers=trainers, fetched=fetched, keys=lab.keys(CHECKPOINTS))


@pytest.fixture(scope="session")
def undisturbed(lab, first_try):
    """One stage, beside the first try's checkpoints, with a param changed that has no bearing on the weights."""
    before = (lab.project / "params.yaml").read_text()
    with project.editing(lab.project) as params:
        params["extraction"]["training"]["phases"][1]["checkpoint_every"] = 100
    log = lab.cluster("repro", "--single-item", "train_extraction").finish()
    (lab.project / "params.yaml").write_text(before)
    return SimpleNamespace(log=log, weights=project.weights(lab.project, "train_extraction"))


@pytest.fixture(scope="session")
def second_try(lab, undisturbed):
    """The pipeline again, with its last checkpoint cut short, and later without the store and MLflow for a while."""
    (last,) = [key for key in lab.keys(CHECKPOINTS) if "step-000000008" in key]
    lab.write(last, lab.read(last)[:100_000])
    lab.hold(checkpoint(8))
    client = lab.cluster("repro")
    lab.until_held(client)
    lab.mlflow.kill()
    lab.hold(checkpoint(10))
    lab.until_held(client)
    (away := lab.services.folder / "away").touch()
    time.sleep(1)
    lab.hold("")
    time.sleep(OUTAGE_SECONDS - 1)
    away.unlink()
    lab.start_mlflow()
    return client.finish()
