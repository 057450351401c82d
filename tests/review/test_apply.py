from dataclasses import replace as with_fields

import numpy as np
import pyarrow as pa
import pytest

from ioid.coco.corpus import replace
from ioid.labels.resolve import Filtered
from ioid.labels.schemas import LINKS
from ioid.review.apply import apply_decisions
from ioid.review.decisions import Decided
from ioid.review.session import load_dataset
from tests.review.tiny import DOG, LEFT, LINK_ROWS, RESTING, RIGHT, SPECK, STANDING, WALKING, link, span

# The caption and segment rows that `LINK_ROWS` choose.
REFERENCES = np.array([0, 1, 2, 2, 3, 4]), np.array([2, 2, 4, 6, 4, 10])
MAN, OTHER_MAN = span(WALKING, "man"), span(STANDING, "man")


@pytest.fixture
def corpus(project):
    return load_dataset(project / "outputs").corpus


def apply(corpus, answers, image_id=8, links=LINK_ROWS, used=(True,) * 5, discarded=False):
    filtered = Filtered(np.array(used), np.array(used), np.ones(3, bool))
    decisions = {("tiny", image_id): Decided(answers, discarded)}
    return apply_decisions(corpus, pa.Table.from_pylist(links, LINKS), REFERENCES, filtered, decisions)


def labels(reviewed, row=1):
    """Interest and origin of the image's segments: left, right, dog, speck."""
    segments = reviewed.segments.slice(4 * row, 4).to_pylist()
    assert all(segment["is_ioi"] == (segment["interest"] > 0) for segment in segments)
    return [(segment["interest"], segment["origin"]) for segment in segments]


def test_without_answers_the_rules_stand(corpus):
    reviewed = apply(corpus, {})
    assert labels(reviewed) == [(1, "rule"), (0, "rule"), (0.5, "rule"), (0, "rule")]
    assert sorted(reviewed.links.to_pylist(), key=str) == sorted(LINK_ROWS, key=str)


def test_a_segment_stays_the_rules_while_another_caption_chooses_it(corpus):
    assert labels(apply(corpus, {MAN: [RIGHT]}))[:2] == [(0.5, "rule"), (0.5, "person")]
    reviewed = apply(corpus, {MAN: [RIGHT], OTHER_MAN: [RIGHT, SPECK]})
    assert labels(reviewed) == [(0, "person"), (1, "person"), (0.5, "rule"), (0.5, "person")]
    assert labels(reviewed, 0) == labels(reviewed, 2) == [(0, "rule"), (0, "rule"), (1, "rule"), (0, "rule")]
    by_person = [link["chosen"] for link in reviewed.links.to_pylist() if link["origin"] == "person"]
    assert by_person == [[RIGHT], [RIGHT, SPECK]]


def test_one_answer_serves_both_copies_of_a_caption(corpus):
    reviewed = apply(corpus, {span(RESTING, "dog"): []}, image_id=7)
    assert labels(reviewed, 0)[2] == (0, "person")
    assert reviewed.metrics == {"answers": 1, "unmatched_answers": 0}


@pytest.mark.parametrize("now", [[], [link(8, WALKING, "A man", [LEFT], 1)], [link(8, WALKING, "ma", [LEFT], 1)]])
def test_an_answer_outlives_a_lexicon_that_drops_or_moves_its_noun(corpus, now):
    links = [row for row in LINK_ROWS if row["noun"] != "man"] + now
    assert [interest for interest, _ in labels(apply(corpus, {MAN: [RIGHT]}, links=links))] == [0, 0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("image_id", "answers"), [(99, {MAN: [RIGHT]}), (8, {MAN: [RIGHT, 999]}), (8, {span("A man ran", "man"): [RIGHT]})]
)
def test_answers_about_other_data_are_counted_and_change_nothing(corpus, image_id, answers):
    reviewed = apply(corpus, answers, image_id)
    assert reviewed.segments == apply(corpus, {}).segments
    assert reviewed.metrics == {"answers": 0, "unmatched_answers": 1}


def test_the_caption_filter_and_a_sources_labels_come_first(corpus):
    filtered = apply(corpus, {MAN: [RIGHT]}, used=(True, True, False, True, True))
    assert labels(filtered)[:2] == [(1, "rule"), (0, "rule")]
    given = with_fields(corpus, segments=replace(corpus.segments, given=[False] * 12))
    assert labels(apply(given, {MAN: [DOG]})) == [(0, "source")] * 4


def test_a_discarded_image_is_not_labelled(corpus):
    images = apply(corpus, {}, discarded=True).images.to_pydict()
    assert images == {"labelled": [True, False, True], "discarded": [False, True, False]}
