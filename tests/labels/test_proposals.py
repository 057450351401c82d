import pytest

from ioid.coco.categories import Category
from ioid.errors import InputError
from ioid.labels.lexicon import Sense, load_lexicon
from ioid.labels.proposals import open_wordnet, propose, to_toml
from tests.coco_files import thing

CATEGORIES = [Category(1, "wrench", True), Category(2, "dog", True)]
SCENES = 4 * [
    ([thing("wrench", 0, 0, 9, 9)], ["A spanner in a room"]),
    ([thing("dog", 0, 0, 9, 9)], ["A dog in a room"]),
]


def test_captions_alone_suggest_the_nouns_that_go_with_a_category(labelled):
    proposals = propose(labelled(SCENES, CATEGORIES).corpus, load_lexicon(CATEGORIES), None)
    assert {name: proposal.companions for name, proposal in proposals.items()} == {"wrench": ["spanner"]}


def test_wordnet_gives_a_lexicon_file_for_the_visible_sense(labelled, real_data, tmp_path):
    thesaurus = open_wordnet(str(real_data / "nltk_data"))
    proposals = propose(labelled(SCENES, CATEGORIES).corpus, load_lexicon(CATEGORIES), thesaurus)
    (file := tmp_path / "words.toml").write_text(to_toml(proposals))
    senses = load_lexicon(CATEGORIES, file).senses
    assert senses["spanner"] == senses["monkey wrench"] == [Sense("wrench")]
    assert "twist" not in senses


def test_a_folder_without_wordnet_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no corpora/wordnet"):
        open_wordnet(str(tmp_path))
