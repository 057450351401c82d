"""Batch inference's bookkeeping, with the model in this process in place of Ray's actors."""

import json
import shutil
from contextlib import nullcontext

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import ioid
from ioid import cli
from ioid.errors import InputError
from pipelines import batch, compute, passes
from tests.pipelines.project import ROOT


@pytest.fixture
def done(tmp_path, monkeypatch, tiny_model):
    """The shards that are computed."""
    shards = []

    def run(params, model, work, table, block_rows, label):
        predictor = ioid.load(model)
        for start in range(0, len(table), block_rows):
            shards.append(table["part"][start].as_py())
            yield work(predictor, table.slice(start, block_rows))

    monkeypatch.setattr(passes, "run", run)
    monkeypatch.setattr(compute, "connect", lambda params: nullcontext())
    monkeypatch.setattr(compute, "require_shared", lambda urls: None)
    monkeypatch.setenv("IOID_PRECISION", "float32")  # In bfloat16, rounding depends on the batch.
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "profiles/demo.yaml", "params.yaml")
    shutil.copytree(tiny_model, "model")
    (tmp_path / "photos").mkdir()
    for number in range(4):
        pixels = np.random.default_rng(number).integers(0, 256, (6, 8, 3), np.uint8)
        Image.fromarray(pixels).resize((80 + 40 * number, 90)).save(f"photos/{number}.png")
    (tmp_path / "photos/empty.jpg").touch()
    return shards


def predict(**changes):
    return batch.predict(**{"paths": ["photos"], "out": "found", "model": "model", "shard_size": 2} | changes)


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_the_export_is_what_ioid_predict_writes(done, tmp_path, options):
    predict()
    batch.main(["export", "found", "--out", "exported", *options])
    cli.main(["predict", "photos", "--model", "model", "--out", "direct", *options])
    for name in ("predictions.json", "errors.json"):
        exported, direct = (json.loads((tmp_path / folder / name).read_text()) for folder in ("exported", "direct"))
        assert direct or not options
        assert exported == [
            {key: pytest.approx(value, abs=1e-5) if isinstance(value, float) else value for key, value in e.items()}
            for e in direct
        ]


def test_a_photo_without_instances_has_a_row(done, tmp_path):
    description = json.loads((tmp_path / "model/model.json").read_text())
    description["fusion"].update(min_score=0.999999, min_stuff_area=0.999999)
    (tmp_path / "model/model.json").write_text(json.dumps(description))
    assert predict()["images"] == 5
    rows = pq.read_table("found").to_pylist()
    assert [(row["instances"], row["error"]) for row in rows] == [([], None)] * 4 + [([], "the file is empty")]


def test_only_missing_damaged_and_foreign_parts_are_redone(done, tmp_path):
    manifest, found = predict(shard_size=1), tmp_path / "found"
    (found / "part-00000.parquet").unlink()
    (found / "part-00001.parquet").write_bytes((found / "part-00001.parquet").read_bytes()[:-9])
    shutil.copy(found / "part-00002.parquet", found / "part-00003.parquet")
    done.clear()
    assert predict(shard_size=1) == manifest
    assert done == ["part-00000.parquet", "part-00001.parquet", "part-00003.parquet"]
    assert pq.read_table(found)["file_name"].to_pylist() == ["0.png", "1.png", "2.png", "3.png", "empty.jpg"]


def test_a_folder_is_never_shared_by_two_jobs_or_two_models(done, tmp_path):
    predict()
    with pytest.raises(InputError, match="holds another job"):
        predict(paths=["photos/1.png"])
    with pytest.raises(InputError, match="holds other files"):
        predict(out="photos")
    with (tmp_path / "model/model.json").open("a") as file:
        file.write(" ")
    with pytest.raises(InputError, match="has changed since"):
        predict()


def test_an_unfinished_folder_or_an_unknown_source_is_not_exported(done, tmp_path):
    predict()
    with pytest.raises(InputError, match="no source 'val2017', only photos"):
        batch.export("found", "exported", everything=False, source="val2017")
    (tmp_path / "found/_manifest.json").unlink()
    with pytest.raises(InputError, match="not the folder of a finished job"):
        batch.export("found", "exported", everything=False, source=None)
    assert not (tmp_path / "exported/predictions.json").exists()
