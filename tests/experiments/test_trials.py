from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from ioid import samples
from ioid.errors import InputError
from ioid.evaluation import metrics
from ioid.experiments import maps
from ioid.experiments.variants import with_categories, with_interest
from ioid.experiments.verdicts import Method
from ioid.models.config import SelectorConfig
from pipelines.experiments.params import Search
from pipelines.experiments.trials import Trial, run_trial, vary


@pytest.fixture(scope="module")
def attempt(params, config, examples):
    def run(kind, table, steps=60):
        recipe = Search(8, steps, 8, [0.1]).recipe(params.selection.training, 0.1)
        selection = replace(params.selection, model=SelectorConfig(kind, 8), training=recipe)
        test = [example for example in examples if example["split"] == "test"]
        return run_trial(Trial(kind, selection, table), config, test, torch.device("cpu"))

    return run


@pytest.fixture(scope="module")
def telling(table, examples, tmp_path_factory):
    """The scenes with maps from a folder, which are white on the things that are not of interest."""
    folder = tmp_path_factory.mktemp("maps")
    for example in examples:
        dull = np.array([False, *(not segment["is_ioi"] for segment in example["segments"])])
        Image.fromarray(dull[samples.segment_map(example)]).save(folder / f"{example['image_id']}.png")
    return vary(table, with_interest, map(maps.read_map, maps.find_maps(str(folder), examples)))


def test_the_selector_is_retrained_on_the_maps_that_it_is_given(attempt, telling):
    """Only a selector that has learnt from these maps can know that they are inverted."""
    assert metrics.scores(attempt("logistic", telling).counts)["f"] > 95
    assert metrics.scores(attempt("binary", telling).counts)["f"] < 20


def test_nothing_is_chosen_on_the_test_images(attempt, table, rows, categories):
    everything = {category.id for category in categories}
    emptied = vary(table, with_categories, [() if row["split"] == "test" else everything for row in rows])
    whole, blind = attempt("logistic", table, 10), attempt("logistic", emptied, 10)
    assert whole.tuning == blind.tuning
    assert metrics.scores(whole.counts)["f"] > metrics.scores(blind.counts)["f"] == 0


def test_a_variant_without_instances_gives_an_empty_method(attempt, table, tmp_path):
    attempt("logistic", vary(table, with_categories, [()] * len(table))).write(tmp_path)
    assert Method.exists(tmp_path)
    assert Method.read(tmp_path) == Method([], {})


@pytest.mark.parametrize("change", [{"rates": []}, {"rates": [0.1, 0]}, {"steps": 0}])
def test_an_empty_search_is_refused(params, change):
    with pytest.raises(InputError, match="positive"):
        replace(params.experiments.selectors.set, **change)


def test_a_name_cannot_leave_its_folder(params):
    with pytest.raises(InputError, match="may hold only"):
        replace(params.experiments, map_folders={"../DSS": "maps"})
