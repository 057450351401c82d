"""What a job keeps of DVC's state, on a toy pipeline, without Ray."""

import contextlib
import shutil
from types import SimpleNamespace

import pytest
from dvc.exceptions import ReproductionError

from cluster import job, state
from pipelines import params

PIPELINE = """
stages:
  first: {cmd: echo first >> $RAN && echo 1 > a, outs: [a]}
  second: {cmd: echo second >> $RAN && cp a b, deps: [a], outs: [b: {cache: false}]}
  unwanted: {cmd: "false", outs: [never/made]}
"""
FURTHER = """
stages:
  third: {cmd: echo third >> $RAN && test -z "$BROKEN" && cp b c, wdir: ../.., deps: [b], outs: [c]}
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    settings = SimpleNamespace(ray=SimpleNamespace(storage=str(tmp_path / "bucket")))
    monkeypatch.setattr(params, "load_params", lambda: settings)
    monkeypatch.setattr(state, "check_shared", lambda params: None)
    monkeypatch.setenv("RAN", str(tmp_path / "ran"))
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    files = {
        ".dvc/config": "[core]\nno_scm = true\n",
        "params.yaml": "{}",
        "dvc.yaml": PIPELINE,
        "pipelines/further/dvc.yaml": FURTHER,
    }
    for name, text in files.items():
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).write_text(text)
    monkeypatch.chdir(tmp_path / "user")

    def run(name):
        with contextlib.chdir(shutil.copytree(".", tmp_path / name, ignore=shutil.ignore_patterns("cache", "?"))):
            job.repro(["pipelines/further/dvc.yaml"], force=False, single_item=False)

    return SimpleNamespace(
        run=run, fetch=lambda: state.State.starting_here(settings).load(), ran=(tmp_path / "ran").read_text
    )


def test_a_second_try_from_the_same_start_keeps_what_the_first_finished(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("BROKEN", "1")
    with pytest.raises(ReproductionError):
        toy.run("try1")
    monkeypatch.delenv("BROKEN")
    toy.run("try2")
    toy.fetch()
    assert toy.ran().split() == ["first", "second", "third", "third"]
    assert [(tmp_path / "user" / name).read_text() for name in "abc"] == ["1\n"] * 3
    assert not (tmp_path / "user/never").exists()


def test_outputs_that_the_lock_names_but_nobody_has_are_made_again(toy, tmp_path):
    toy.run("try1")
    toy.fetch()
    shutil.rmtree(tmp_path / "bucket")
    toy.run("try2")
    assert toy.ran().split().count("first") == 2
    assert (tmp_path / "try2/c").read_text() == "1\n"
