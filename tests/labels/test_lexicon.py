import pytest

from ioid.coco.categories import COCO_CATEGORIES, Category, plain_name
from ioid.errors import InputError
from ioid.labels.lexicon import load_lexicon
from tests.coco_files import thing


@pytest.mark.filterwarnings("error")
def test_every_coco_category_has_a_word_besides_its_label():
    senses = load_lexicon().senses
    labels = {plain_name(c.name) for c in COCO_CATEGORIES if "-" in c.name}
    named = {sense.category for term in senses.keys() - labels for sense in senses[term] if not sense.fallback}
    assert named == {plain_name(category.name) for category in COCO_CATEGORIES}


def test_own_categories_are_known_by_their_names_never_by_their_ids(labelled):
    cases = {
        "Forklifts": "A forklift",
        "traffic_cone": "Some traffic cones",
        "SafetyVest": "A vest",
        "People": "A woman",
        "sofa": "A couch",
        "cre\u0300me": "A crème",
    }
    categories = [Category(id, name, True) for id, name in enumerate(cases)]
    segments = [thing(name, 30 * n, 10, 20, 20) for n, name in enumerate(cases)]
    found = labelled([(segments, [text]) for text in [*cases.values(), "A bicycle and a car"]], categories)
    assert [(link["image_id"], link["chosen"]) for link in found.links.to_pylist()] == [(n, [n]) for n in range(1, 7)]


def test_a_users_file_adds_words_and_overrides_them(labelled, tmp_path):
    (file := tmp_path / "words.toml").write_text('[names]\nDog = "Good-Boy, canid"\n[words]\nignored = "yard, cat"')
    segments = [thing("dog", 0, 0, 20, 20), thing("cat", 50, 0, 20, 20)]
    found = labelled([(segments, ["A good boy in the yard", "Canids and a cat"])], lexicon=file, max_unmatched=0)
    assert found.segments["interest"].to_pylist() == [1, 0]
    assert found.filtered.kept.all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[names", "not valid UTF-8 TOML"),
        ("version = 2", "version is 2"),
        ("[name]", "name is not one of the sections"),
        ("[names]\ndog = 3", "names.dog must be words"),
        ('[words]\nignore = "yard"', "words.ignore is not one of"),
        ('[quantities]\nlots = "oodle"', "neither a number nor"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (file := tmp_path / "words.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_lexicon(extra=file)


def test_words_for_an_unknown_category_bring_a_warning_with_the_nearest_name(tmp_path):
    (file := tmp_path / "words.toml").write_text('[names]\nforklift = "lift truck"')
    with pytest.warns(UserWarning, match="no category is named 'forklift'. Is it 'forklifts'"):
        load_lexicon([Category(1, "Forklifts", True)], file)
