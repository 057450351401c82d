import shutil
from pathlib import Path

import pytest

from ioid.errors import InputError
from pipelines import profiles
from pipelines.params import load_params
from tests.pipelines.project import ROOT


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "profiles", tmp_path / "profiles")
    shutil.copy(ROOT / "profiles/demo.yaml", tmp_path / "params.yaml")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [file.stem for file in (ROOT / "profiles").glob("*.yaml")])
def test_every_profile_parses_and_the_demo_comes_back_as_it_was(name):
    profiles.apply(name)
    assert load_params().profile == name
    profiles.apply("demo")
    assert Path("params.yaml").read_text() == Path("profiles/demo.yaml").read_text()
    assert not list(Path().glob("*.bak"))


def test_edits_are_kept_within_a_profile_and_saved_on_leaving_it():
    edited = Path("params.yaml").read_text().replace("workers: 1", "workers: 2")
    Path("params.yaml").write_text(edited)
    profiles.apply("demo")
    assert load_params().ray.workers == 2
    profiles.apply("sample")
    assert [file.read_text() for file in Path().glob("*.bak")] == [edited]


def test_an_unknown_profile_is_named():
    with pytest.raises(InputError, match="no profile 'smaple'"):
        profiles.apply("smaple")
