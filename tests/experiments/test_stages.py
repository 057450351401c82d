"""The stages from the scenes table to the report, with their trials run in this process."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pytest
import torch
from PIL import Image
from ruamel.yaml import YAML

from ioid import storage, tables
from ioid.coco.examples import EXAMPLES
from ioid.experiments import maps
from ioid.experiments.variants import with_categories
from ioid.models.cin import own_weights
from ioid.models.config import SelectorConfig
from ioid.saved import SavedModel
from ioid.scenes import SCENES
from ioid.training.tasks import selection_task
from ioid.tuning import descriptor_length
from pipelines.experiments import inputs, trials
from pipelines.experiments.params import ExperimentsParams, Search, Searches
from pipelines.stage import Stage
from pipelines.stages import ablate, compare_selectors, map_folder, report, results_file

ROOT, CPU = Path(__file__).parents[2], torch.device("cpu")
CAPTION = 'A <b>cat</b> & "a dog"'


@pytest.fixture(scope="module")
def outputs(tmp_path_factory, params, config, examples, rows, table, categories):
    """A run whose extractor misses one category and finds no stuff."""
    folder, search = tmp_path_factory.mktemp("run"), Search(8, 4, 4, [0.001, 0.1])
    experiments = ExperimentsParams(Searches(*[search] * 4), None, {"dss": "maps"}, {"Mine": "mine.json"})
    selection = replace(params.selection, model=SelectorConfig("logistic", 1))
    selection = replace(selection, training=search.recipe(selection.training, 0.1))
    params, config = (
        replace(params, experiments=experiments, selection=selection),
        replace(config, selector=selection.model),
    )
    known = {category.id for category in categories[1:] if category.isthing}
    test = [example for example in examples if example["split"] == "test"]

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        captioned = pa.Table.from_pylist([example | {"captions": [CAPTION]} for example in examples], EXAMPLES)
        tables.write_table("outputs/split/examples.parquet", captioned, EXAMPLES)
        storage.write_json("outputs/split/categories.json", [category._asdict() for category in categories])
        extracted = trials.vary(table, with_categories, [known] * len(table))
        tables.write_table(inputs.EXTRACTED / "scenes.parquet", extracted, SCENES)
        tables.write_table(inputs.VARIANTS / "true_scenes.parquet", table, SCENES)
        centred = pa.Table.from_pylist([{"saliency": maps.centre_map()}] * len(table), inputs.MAPS)
        tables.write_table(inputs.VARIANTS / "maps.parquet", centred, inputs.MAPS)
        weights = own_weights(selection_task(config, descriptor_length(rows[0]), CPU))
        SavedModel(replace(config, threshold=0.33), weights).write("outputs/train_selection/model")
        Path("maps").mkdir()
        for example in examples:
            Image.new("L", (4, 3), 128).save(f"maps/{example['image_id']}.png")
        storage.write_json("mine.json", [])
        for module in (ablate, compare_selectors, map_folder):
            patch.setattr(
                module, "run_trials", lambda _, all: {t.name: trials.run_trial(t, config, test, CPU) for t in all}
            )
        keys = {ablate: None, compare_selectors: None, map_folder: "dss", results_file: "Mine", report: None}
        for module, key in keys.items():
            module.run(Stage(module.__name__.rpartition(".")[2], key, params, Mock(), "0"))
    yield folder / "outputs"
    shutil.rmtree(folder)


def table_rows(outputs, title):
    section = (outputs / "report/tables.md").read_text().split(f"## {title}")[1].split("## ")[0]
    cells = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return {name: values for name, *values in cells[2:]}


def number(cell):
    return float(cell.split()[0])


def test_each_selector_is_tested_at_its_best_rate_on_validation(outputs):
    for kind in ("rnn", "ciedn", "logistic", "set"):
        chosen = storage.read_json(outputs / f"methods/selectors/{kind}/tuning.json")
        assert [trial["lr"] for trial in chosen["tried"]] == [0.001, 0.1]
        assert {"lr": chosen["lr"], "f": chosen["f"]} == max(chosen["tried"], key=lambda trial: trial["f"])


def test_table_4_sets_each_selector_against_ours(outputs):
    rows, figures = table_rows(outputs, "Table 4"), storage.read_json(outputs / "compare_selectors/metrics.json")
    assert list(rows) == ["Binary", "RNN", "CIEDN", "Logistic", "Set selector (ours)"]
    gap = figures["ciedn"]["test"]["f"] - figures["set"]["test"]["f"]
    assert number(rows["CIEDN"][2]) == pytest.approx(figures["ciedn"]["test"]["f"], abs=0.05)
    assert number(rows["CIEDN"][5]) == pytest.approx(gap, abs=0.05)
    assert storage.read_json(outputs / "report/metrics.json")["set_minus"]["ciedn"]["f"] == pytest.approx(-gap)
    assert rows["CIEDN"][-5:] == ["68.47", "30.15", "52.95", "49.80", "63.02"]


def test_table_2_has_the_upper_bound_and_says_what_it_could_not_train(outputs):
    rows = table_rows(outputs, "Table 2")
    assert rows["True instances (upper bound)"][1] == rows["True instances (upper bound)"][3]
    assert number(rows["Things only"][1]) < number(rows["Things only"][3])
    assert "Stuff only (nothing to learn from)" in rows


def test_the_users_methods_join_the_papers_rows(outputs):
    interest, systems = table_rows(outputs, "Table 3"), table_rows(outputs, "Table 5")
    assert (number(interest["dss"][2]) > 0, interest["dss"][-1]) == (True, "49.14")
    assert not {"DSS", "ViT attention"} & interest.keys()
    assert (interest["SAT"][2], interest["SAT"][-1]) == ("\N{EN DASH}", "51.78")
    assert (number(systems["Mine"][2]), number(systems["Keep every thing"][3])) == (0, 100)
    assert "0.33 (chosen)" in table_rows(outputs, "Table 1")


def test_groups_and_the_histogram_add_up_to_the_truth(outputs, examples):
    wanted = sum(s["is_ioi"] for example in examples if example["split"] == "test" for s in example["segments"])
    groups, sizes = table_rows(outputs, "By category"), table_rows(outputs, "By kind and size")
    assert sum(int(row[0]) for row in groups.values()) == sum(int(row[0]) for row in sizes.values()) / 2 == wanted
    missed = sum(row["missed"] * row["images"] for row in storage.read_json(outputs / "report/missed.json"))
    assert missed == wanted - sum(int(row[1]) for row in groups.values()) > 0


def test_the_page_needs_no_other_file_and_shows_captions_as_text(outputs):
    page = (outputs / "report/report.html").read_text()
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert {link.partition(";")[0] for link in links if link[0] != "#"} == {
        "data:,",
        "data:image/jpeg",
        "data:image/svg+xml",
    }
    assert all(f'id="{link[1:]}"' in page for link in links if link[0] == "#")
    assert "A &lt;b&gt;cat&lt;/b&gt; &amp;" in page
    assert CAPTION not in page


def test_the_stages_write_what_dvc_expects(outputs):
    stages = YAML(typ="safe").load(ROOT / "pipelines/experiments/dvc.yaml")["stages"]
    for name, stage in stages.items():
        stage, key = stage.get("do", stage), {"map_folder": "dss", "results_file": "Mine"}.get(name, "")
        for path in [*stage["outs"], *stage.get("metrics", [])]:
            assert (outputs.parent / path.replace("${key}", key)).exists()
        assert all((ROOT / path).exists() for path in stage["deps"] if not path.startswith(("outputs/", "$")))
