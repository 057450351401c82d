"""From a key on the page to a label in the training data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from benchmarks.review_browser import press, review_server
from ioid import storage, tables
from ioid.coco.examples import EXAMPLES

ROOT = Path(__file__).parents[2]


def demo_project(folder):
    for name in ("ioid", "pipelines"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("dvc.yaml", "lexicon.toml"):
        shutil.copy(ROOT / name, folder)
    (folder / "decisions.jsonl").write_text('{"format":"ioid-decisions","version":1}\n')
    params = YAML().load(ROOT / "profiles/demo.yaml")
    params["fetch"]["demo"]["scenes"] = 12
    YAML().dump(params, folder / "params.yaml")
    (folder / ".dvcignore").write_text("__pycache__\n")
    dvc(folder, "init", "--no-scm")


def dvc(folder, *arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "DVC_SITE_CACHE_DIR": str(folder / "site-cache")}
    done = subprocess.run(["dvc", *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def labels(folder):
    examples = tables.read_table(folder / "outputs/split/examples.parquet", EXAMPLES).to_pylist()
    return {
        f"demo/{image['image_id']}": {str(s["id"]): (s["is_ioi"], s["origin"]) for s in image["segments"]}
        for image in examples
    }


def test_a_correction_survives_a_killed_server_and_changes_the_label(open_tab, tmp_path):
    demo_project(tmp_path)
    dvc(tmp_path, "repro", "split")
    before = labels(tmp_path)

    with review_server(tmp_path) as (url, _):
        page = open_tab(url)
        while all(is_ioi for is_ioi, _ in before[page.inner_text("#image")].values()):
            press(page, "PageDown")
        image = page.inner_text("#image")
        ids = [row.get_attribute("data-id") for row in page.locator(".segment").all()]
        added = next(id for id in ids if before[image][id] == (False, "rule"))
        press(page, f"Shift+Digit{ids.index(added) + 1}", "Enter")
        assert page.inner_text("#status").startswith("Saved")
        press(page, "PageDown")
    discarded = page.inner_text("#image")
    press(page, "d")
    assert "Not saved" in page.inner_text("#problem")

    with review_server(tmp_path, urlsplit(url).port):
        press(page, "d")
        assert page.locator("#problem").is_hidden()
        again = open_tab(f"{url}#{image}")
        again.click("#captions .answered")
        press(again)
        assert again.get_attribute("[aria-selected=true]", "data-id") == added

    decisions = (tmp_path / "decisions.jsonl").read_bytes()
    output = dvc(tmp_path, "repro", "split")
    assert [line.split("'")[1] for line in output.splitlines() if line.startswith("Running")] == ["resolve", "split"]
    after = labels(tmp_path)
    assert after[image][added] == (True, "person")
    assert discarded not in after
    assert all(after[other] == before[other] for other in before.keys() - {image, discarded})
    origins = [origin for segments in after.values() for _, origin in segments.values()]
    card = storage.read_json(tmp_path / "outputs/split/metrics.json")
    assert (card["all"]["by_person"], card["all"]["by_rule"]) == (origins.count("person"), origins.count("rule"))
    assert card["discarded_images"] == 1
    assert (tmp_path / "decisions.jsonl").read_bytes() == decisions
