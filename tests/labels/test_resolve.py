import pytest

from ioid.errors import InputError
from ioid.labels.resolve import FilterParams
from tests.coco_files import thing

FOUR = [thing(name, 40 * n, 10, 30, 30) for n, name in enumerate(("dog", "cat", "bench", "car"))]


def test_interest_is_the_share_of_captions(labelled):
    found = labelled([(FOUR, ["A dog and a dog", "A dog and a cat", "A puppy", "A guitar"])])
    assert found.segments["interest"].to_pylist() == [0.75, 0.25, 0, 0]


def test_a_caption_is_dropped_above_a_fifth_unmatched_and_an_image_with_its_last(labelled):
    scenes = [
        (FOUR, ["A dog, a cat, a bench, a car and a guitar"]),
        (FOUR, ["A dog, a cat, a bench and a guitar"]),
        (FOUR, ["A photo of the front of a dog, with no horse"]),
        (FOUR, []),
        ([], ["A dog"]),
    ]
    assert labelled(scenes, max_unmatched=0.2).filtered.labelled.tolist() == [True, False, True, False, False]
    assert labelled(scenes, max_unmatched=1).filtered.labelled.tolist() == [True, True, True, False, True]


@pytest.mark.parametrize(("label_from", "interest"), [("all", [0.5, 0.5, 0, 0]), ("kept", [1, 0, 0, 0])])
def test_a_kept_image_is_labelled_from_all_captions_or_the_kept(labelled, label_from, interest):
    found = labelled([(FOUR, ["A dog", "A cat on a piano"])], max_unmatched=0.2, label_from=label_from)
    assert found.segments["interest"].to_pylist() == interest


@pytest.mark.parametrize(("panoptic", "kept"), [(True, False), (False, True)])
def test_stuff_counts_against_a_caption_only_where_it_is_annotated(labelled, panoptic, kept):
    found = labelled([(FOUR, ["A dog on the grass"])], panoptic=panoptic, max_unmatched=0.2)
    assert found.filtered.labelled.tolist() == [kept]


def test_unmatched_nouns_are_reported_most_frequent_first(labelled):
    found = labelled([(FOUR, ["A horse and a guitar", "Two guitars and a dog"])])
    assert found.matches.unmatched.to_pylist() == [
        {"term": "guitar", "count": 2, "in_lexicon": False},
        {"term": "horse", "count": 1, "in_lexicon": True},
    ]


@pytest.mark.parametrize("share", [-0.1, 20, float("nan")])
def test_the_share_must_be_a_share(share):
    with pytest.raises(InputError, match="between 0 and 1"):
        FilterParams(share)
