import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ioid import samples, scenes
from ioid.experiments import maps
from ioid.experiments.variants import true_scene, with_categories, with_interest
from ioid.models.cin import GRID


def test_true_scenes_hold_the_annotated_masks_and_labels(rows, examples):
    for row, example in zip(rows, examples, strict=True):
        is_ioi = [segment["is_ioi"] for segment in example["segments"]]
        assert [item["counts"] for item in row["instances"]] == [
            rle["counts"] for rle in samples.segment_masks(example)
        ]
        assert [item["match"] for item in row["wanted"]] == np.flatnonzero(is_ioi).tolist()
        assert scenes.read_scene(row["scene"])[1].is_ioi.tolist() == is_ioi


def test_a_true_scene_has_the_shapes_of_an_extracted_one(rows, examples, describer):
    ours, extracted = (scenes.read_scene(row["scene"])[0] for row in (rows[0], *describer.scenes(examples[:1])))
    assert torch.equal(ours.interest, extracted.interest)
    for (name, first), second in zip(ours.pack().items(), extracted.pack().values(), strict=True):
        assert (first.shape[1:], first.dtype) == (second.shape[1:], second.dtype), name


def test_a_photo_without_segments_has_an_empty_true_scene(examples, describer):
    row = true_scene(examples[0] | {"segments": []}, describer.predictor.cin, describer.features(examples[0]))
    assert row["instances"] == row["wanted"] == with_categories(row, {1})["instances"] == []


@given(st.data())
def test_keeping_categories_keeps_their_pixels_labels_and_matches(rows, categories, data):
    whole = rows[data.draw(st.integers(0, len(rows) - 1))]
    ids = data.draw(st.sets(st.sampled_from([category.id for category in categories])))
    row = with_categories(whole, ids)
    (before, old_labels), (after, labels) = scenes.read_scene(whole["scene"]), scenes.read_scene(row["scene"])
    kept = [place for place, item in enumerate(whole["instances"]) if item["category_id"] in ids]
    assert row["instances"] == [whole["instances"][place] for place in kept]
    assert torch.equal(after.boxes, before.boxes[kept])
    assert torch.equal(labels.is_ioi, old_labels.is_ioi[kept])
    assert after.id_map.max() <= len(kept)
    assert all(torch.equal(after.id_map == new + 1, before.id_map == old + 1) for new, old in enumerate(kept))
    for item, original in zip(row["wanted"], whole["wanted"], strict=True):
        assert item["match"] == (kept.index(original["match"]) if item["category_id"] in ids else -1)


def test_another_map_changes_the_interest_alone(rows):
    before, after = (scenes.read_scene(r["scene"])[0] for r in (rows[0], with_interest(rows[0], maps.centre_map())))
    assert [name for name, value in after.pack().items() if not torch.equal(value, before.pack()[name])] == ["interest"]
    assert after.interest[GRID // 2, GRID // 2] == 255
    assert after.interest[0, GRID // 2] == pytest.approx(255 * np.exp(-2), abs=2)
