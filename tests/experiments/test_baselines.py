import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid import scenes, storage
from ioid.coco.categories import Category
from ioid.evaluation import metrics
from ioid.evaluation.files import count_files
from ioid.experiments import baselines
from ioid.experiments.variants import with_categories
from ioid.experiments.verdicts import Method, judge_scene


def results_of(rows, examples):
    """Every instance twice over, of which two in three are selected."""
    found = [
        {
            "image_id": row["image_id"],
            "category_id": item["category_id"],
            "segmentation": {"size": [example["height"], example["width"]], "counts": item["counts"]},
        }
        for row, example in zip(rows, examples, strict=True)
        for item in row["instances"][1:] * 2
    ]
    return [entry | {"is_ioi": place % 3 > 0} for place, entry in enumerate(found)]


def test_frequency_keeps_the_commoner_half_of_the_things():
    categories = [Category(id, str(id), id < 5) for id in range(1, 7)]
    assert baselines.frequent_things([5, 5, 5, 5, 4, 4, 2, 2, 2, 1], categories) == {2, 4}


def test_keeping_every_thing_finds_all_that_its_extractor_gives(rows, examples, categories):
    things = {category.id for category in categories if category.isthing}
    method = baselines.keep_categories(rows, examples, categories, things, things)
    segments = [segment for example in examples for segment in example["segments"]]
    kept = [segment["is_ioi"] for segment in segments if segment["category_id"] in things]
    scores = metrics.scores(method.counts)
    assert scores["precision"] == pytest.approx(100 * np.mean(kept))
    assert scores["recall"] == pytest.approx(100 * sum(kept) / sum(segment["is_ioi"] for segment in segments))
    assert scores["recall"] < scores["recall_star"] == 100


def test_a_results_file_scores_as_ioid_evaluate_scores_it(drawn, rows, examples, categories, tmp_path):
    root, labelling = drawn
    labelling.write(tmp_path / "truth.json")
    storage.write_json(results := tmp_path / "results.json", results_of(rows, examples))
    counts = baselines.from_results(results, examples, categories).counts
    assert counts == count_files(tmp_path / "truth.json", f"{root}/annotations/panoptic_demo", results)
    assert 0 < metrics.scores(counts)["precision"] < 50


def test_stuff_is_not_judged_in_a_source_without_it(rows, examples, categories, tmp_path):
    stuff = {category.id for category in categories if not category.isthing}
    storage.write_json(results := tmp_path / "results.json", results_of(rows, examples))
    method = baselines.from_results(results, [e | {"mask_url": None, "segments": []} for e in examples], categories)
    selected = {item["category_id"] for verdict in method.verdicts for item in verdict["selected"]}
    assert selected
    assert selected.isdisjoint(stuff)


@given(st.data())
def test_verdicts_count_as_the_pipelines_evaluation_does(rows, examples, categories, data):
    index, ids = data.draw(st.integers(0, len(rows) - 1)), [category.id for category in categories]
    row = with_categories(rows[index], data.draw(st.sets(st.sampled_from(ids), min_size=len(ids) // 2)))
    row = row | {"has_stuff": data.draw(st.booleans())}
    selected = np.array([data.draw(st.booleans()) for _ in row["instances"]], bool)
    method = Method([judge_scene(row, examples[index], selected, categories)], {})
    assert method.counts == [scenes.outcome(row, categories).count(selected)]
    assert sum(item["correct"] for item in method.verdicts[0]["selected"]) == method.counts[0].correct
    parts = [method.counts_of(lambda item, small=small: (item["share"] < 0.05) == small) for small in (True, False)]
    assert np.sum(parts, 0).tolist() == [list(method.counts[0])]
