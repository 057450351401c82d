import numpy as np
import pytest

from tests.coco_files import thing

DOGS = [thing("dog", 70, 30, 40, 40), thing("dog", 115, 30, 36, 36), thing("dog", 35, 30, 32, 32)]
PEOPLE = [thing("person", 70, 10, 30, 80), thing("person", 105, 30, 24, 60), thing("person", 190, 5, 3, 6)]
FRUIT = [thing("banana", 10, 10, 30, 30), thing("apple", 60, 10, 30, 30), thing("orange", 110, 10, 28, 28)]
GROUND = thing("grass-merged", 0, 50, 200, 50)
CROWD = thing("person", 0, 0, 200, 40, iscrowd=1)
CASES = {
    "one takes the most prominent": (DOGS, ["A dog."], [0]),
    "a number takes that many": (DOGS, ["Two dogs."], [0, 1]),
    "a couple is two": (DOGS, ["A couple of dogs."], [0, 1]),
    "a plural takes all that are alike": (DOGS, ["Dogs."], [0, 1, 2]),
    "a plural leaves a speck": (PEOPLE, ["People."], [0, 1]),
    "a number too large takes all": (DOGS, ["Five dogs."], [0, 1, 2]),
    "other captions' number bounds a plural": (DOGS, ["Two dogs.", "Two dogs.", "Dogs."], [0, 1]),
    "two nouns are two people": (PEOPLE, ["A man and a woman."], [0, 1]),
    "a noun repeated with the is one": (PEOPLE, ["A man sits, and the man smiles."], [0]),
    "a hand is its owner's": (PEOPLE, ["A man waves his hands."], [0]),
    "one is never a crowd": ([CROWD, PEOPLE[1]], ["A man."], [1]),
    "many include the crowd": ([CROWD, *PEOPLE[:2]], ["A crowd of people."], [0, 1, 2]),
    "the middle beats the edge": ([thing("cat", 0, 35, 32, 32), thing("cat", 85, 35, 30, 30)], ["A cat."], [1]),
    "the rider is on the horse": (
        [thing("person", 30, 10, 25, 60), thing("person", 140, 10, 20, 50), thing("horse", 125, 35, 50, 50)],
        ["A man riding a horse."],
        [1, 2],
    ),
    "a group word takes several categories": ([*FRUIT, DOGS[0]], ["Some fruit."], [0, 1, 2]),
    "animals": ([DOGS[0], thing("cat", 10, 10, 30, 30), PEOPLE[1]], ["Animals."], [0, 1]),
    "vehicles": ([thing("car", 10, 10, 40, 30), thing("bus", 60, 10, 60, 40)], ["Vehicles."], [0, 1]),
    "a field can be grass": ([GROUND], ["A field."], [0]),
    "a field can be a pitch": (
        [thing("playingfield", 0, 20, 200, 80), thing("grass-merged", 0, 0, 9, 9)],
        ["A field."],
        [0],
    ),
    "a board is the one there is": ([thing("surfboard", 10, 10, 50, 20)], ["A board."], [0]),
    "a street can be pavement": ([thing("pavement-merged", 0, 50, 200, 50)], ["A street."], [0]),
    "the named category beats a fallback": (
        [thing("truck", 50, 0, 99, 99), thing("car", 0, 0, 20, 20)],
        ["A car."],
        [1],
    ),
    "a modifier names nothing": ([thing("orange", 0, 0, 30, 30), thing("cat", 50, 0, 30, 30)], ["An orange cat."], [1]),
    "nor does part of a compound": ([DOGS[0], thing("hot dog", 0, 0, 30, 30)], ["A hot dog."], [1]),
    "nor a negated noun": ([DOGS[0], GROUND], ["A lawn with no dogs."], [1]),
}


@pytest.fixture(scope="module")
def marks(labelled):
    found = labelled([case[:2] for case in CASES.values()])
    is_ioi, image = np.array(found.segments["is_ioi"]), np.array(found.corpus.segments["image"])
    return {name: np.flatnonzero(is_ioi[image == row]).tolist() for row, name in enumerate(CASES)}


@pytest.mark.parametrize("name", CASES)
def test_chooses_what_a_reader_would(marks, name):
    assert marks[name] == CASES[name][2]


def test_a_link_records_its_caption_noun_rule_and_confidence(labelled):
    twins = [thing("cat", 60, 30, 30, 30), thing("cat", 110, 30, 30, 30)]
    child, man, cat, field = labelled(
        [([*PEOPLE[:2], *twins, GROUND], ["A child and a man.", "A Cat in a field"])]
    ).links.to_pylist()
    assert (child["chosen"], man["chosen"], man["candidates"]) == ([2], [1], [1, 2])
    assert (cat["caption"][cat["start"] : cat["end"]], cat["noun"], cat["rule"]) == ("Cat", "cat", "one")
    assert cat["confidence"] == pytest.approx(0.5, abs=0.01)
    assert (field["rule"], field["confidence"]) == ("only candidate", pytest.approx(1))


@pytest.mark.parametrize("seed", range(3))
def test_labels_do_not_depend_on_other_images_or_on_the_order_of_captions(labelled, seed):
    rng = np.random.default_rng(seed)
    texts = [text for _, captions, _ in CASES.values() for text in captions]
    names = ["person", "dog", "cat", "horse", "apple", "car", "grass-merged"]
    scenes = [
        (
            [thing(str(rng.choice(names)), *rng.uniform(1, 50, 4), iscrowd=int(rng.random() < 0.1)) for _ in range(8)],
            rng.choice(texts, 4).tolist(),
        )
        for _ in range(60)
    ]
    whole = labelled(scenes)
    part = labelled([(segments, captions[::-1]) for segments, captions in scenes[30:]])
    assert whole.segments["interest"].to_pylist()[240:] == part.segments["interest"].to_pylist()
    for link in whole.links.to_pylist():
        assert set(link["chosen"]) <= set(link["candidates"])
        assert 0.5 <= link["confidence"] <= 1
