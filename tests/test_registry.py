"""A registered model, used from another folder by an interpreter that has only the model's own requirements."""

import base64
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sysconfig
import time
import venv
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from packaging.requirements import Requirement
from PIL import Image

import ioid
from ioid import cli, registry
from ioid.errors import InputError
from ioid.models.cin import own_weights
from ioid.saved import SavedModel
from tests import tiny_models

URI = "models:/tiny@champion"


@pytest.fixture(scope="module", autouse=True)
def float32():
    """In bfloat16, rounding depends on which photos share a batch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IOID_PRECISION", "float32")
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A folder with a model, and with the pretrained weights that it names."""
    folder = tmp_path_factory.mktemp("model")
    cin = tiny_models.whole(tiny_models.detr(folder))
    SavedModel(cin.config, own_weights(cin)).write(folder)
    return folder


@pytest.fixture(scope="module")
def photo(tmp_path_factory, model):
    """A photo, and what `ioid predict --all` finds in it."""
    folder = tmp_path_factory.mktemp("photo")
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).resize((150, 100)).save(folder / "0.png")
    assert cli.main(["predict", str(folder / "0.png"), "--model", str(model), "--all", "--out", str(folder)]) == 0
    found = json.loads((folder / "predictions.json").read_text())
    assert found
    return SimpleNamespace(data=(folder / "0.png").read_bytes(), found=found)


@pytest.fixture(scope="module")
def store(tmp_path_factory, model, photo):
    """A registry with the only copy that is left of the model and of its pretrained weights."""
    folder = tmp_path_factory.mktemp("registry")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.setenv("HF_HUB_OFFLINE", "1")
        client = mlflow.MlflowClient()
        run = client.create_run(client.create_experiment("tiny", str(folder / "artifacts")))
        version = registry.publish(SavedModel.read(model), "tiny", run.info.run_id, {})
        client.set_registered_model_alias("tiny", registry.CHAMPION, version)
        shutil.rmtree(model)
        yield client


def same(found, expected):
    def comparable(entry, wrap):
        kept = {key: value for key, value in entry.items() if key not in ("image_id", "file_name")}
        return kept | {key: wrap(entry[key]) for key in ("score", "interest")}

    return [comparable(e, float) for e in found] == [
        comparable(e, lambda x: pytest.approx(x, abs=1e-5)) for e in expected
    ]


def bare_environment(folder, requirements):
    """A virtual environment with links to the installed `requirements` and to what they need, and nothing else."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    todo, seen = [Requirement(line) for line in requirements], set()
    while todo:
        wanted = todo.pop()
        distribution = metadata.distribution(wanted.name)
        assert wanted.specifier.contains(distribution.version, prereleases=True)
        for extra in {(distribution.name, extra) for extra in ("", *wanted.extras)} - seen:
            seen.add(extra)
            needs = map(Requirement, distribution.requires or [])
            todo += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra[1]})]
            for top in {line.split(",")[0].split("/")[0] for line in distribution.read_text("RECORD").splitlines()}:
                if not (packages / top).exists():
                    (packages / top).symlink_to(distribution.locate_file(top))
    (uvicorn := folder / "bin/uvicorn").write_text('#!/bin/sh\nexec python -m uvicorn "$@"\n')
    uvicorn.chmod(0o755)
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "PATH": f"{folder}/bin:/usr/bin:/bin"
    }


def test_it_serves_without_the_checkout_and_a_bad_image_spoils_only_its_row(store, photo, tmp_path):
    requirements = Path(mlflow.pyfunc.get_model_dependencies(URI)).read_text().splitlines()
    options = {"cwd": tmp_path, "env": bare_environment(tmp_path / "venv", requirements)}
    assert b"No module named" in subprocess.run(["python", "-c", "import ioid"], capture_output=True, **options).stderr
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"python -m mlflow models serve -m {URI} --env-manager local --host 127.0.0.1 --port {port}"
    server = subprocess.Popen(command.split(), start_new_session=True, **options)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert server.poll() is None
            time.sleep(0.2)
        good = base64.b64encode(photo.data).decode()
        rows = [good, good[:401], None, "", "/etc/hostname", base64.b64encode(photo.data[:200]).decode(), good]
        request = {"dataframe_records": [{"image": row} for row in rows], "params": {"all": True}}
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json=request, timeout=300).json()["predictions"]
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
    assert [bool(row["error"]) for row in answer] == [False, True, True, True, True, True, False]
    assert all(same(json.loads(row["instances"]), [] if row["error"] else photo.found) for row in answer)


def test_the_pyfunc_takes_bytes_and_gives_what_ioid_predict_gives(store, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that the entry that MLflow adds is undone
    model = mlflow.pyfunc.load_model(URI)
    result = model.predict(pd.DataFrame({"image": [b"junk", photo.data, None]}, index=[7, 5, 6]))
    assert result["error"].notna().to_dict() == {7: True, 5: False, 6: True}
    assert same(json.loads(result["instances"][5]), [entry for entry in photo.found if entry["is_ioi"]])
    assert model.predict(model.input_example)["error"].isna().all()
    assert model.predict(pd.DataFrame({"image": []})).empty


def test_ioid_loads_a_registry_uri(store, photo):
    assert same(ioid.load(URI)(Image.open(io.BytesIO(photo.data))).to_coco(), photo.found)
    assert str(registry.resolve(URI).version) == str(registry.champion("tiny").version) == "1"
    assert registry.champion("other") is None


@pytest.mark.parametrize("uri", ["models:/tiny@nobody", "models:/tiny/9", "models:/other@champion", "models:/tiny"])
def test_a_model_that_is_not_there_is_named(store, uri):
    with pytest.raises(InputError, match=uri):
        registry.resolve(uri)
    with pytest.raises(InputError, match=uri):
        ioid.load(uri)


def test_without_a_registry_no_empty_one_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with pytest.raises(InputError, match="set MLFLOW_TRACKING_URI"):
        ioid.load(URI)
    assert not list(tmp_path.iterdir())
