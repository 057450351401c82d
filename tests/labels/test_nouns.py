import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid.labels.lexicon import load_lexicon
from ioid.labels.nouns import parse_captions

# Each noun that is no mere modifier, as "term:amount". A negated one starts with a minus.
CASES = {
    "A man eating a hot dog": "man:1 hot dog:1",
    "Two teddy bears on a bed": "teddy bear:2 bed:1",
    "A crowd at the train station": "crowd:many train station:1",
    "A roll of toilet paper": "toilet paper:1",
    "A baby elephant and its mother": "elephant:1 mother:1",
    "An orange cat at a bus stop": "cat:1 bus stop:1",
    "An apple and an orange": "apple:1 orange:1",
    "The bus is orange": "bus:1",
    "A black and orange truck": "truck:1",
    "3 giraffes, four zebras and some sheep": "giraffe:3 zebra:4 sheep:mass",
    "A couple of buses": "bus:2",
    "A couple giraffes": "giraffe:2",
    "A couple cuts a cake": "couple:2 cake:1",
    "A herd of cattle": "cattle:many",
    "A zebra herd": "zebra:many",
    "A set of knives": "knife:few",
    "A slice of pizza": "pizza:1",
    "Two slices of cheese pizza": "pizza:2",
    "A pair of scissors": "scissors:1",
    "Two pairs of skis": "skis:2",
    "A 3 tier cake": "cake:1",
    "Children, geese and mice": "child:plural goose:plural mouse:plural",
    "A women holding a cat": "woman:1 cat:1",
    "A street with no cars or people": "street:1 -car:plural -person:plural",
    "A bike without a rider near a dog": "bike:1 -rider:1 dog:1",
    "A dog on the man's bed": "dog:1 man:1 bed:1",
    "A dog on the man\u2019s bed": "dog:1 man:1 bed:1",
    "A girafe near a refridgerator and an elepahnt": "giraffe:1 refrigerator:1 elephant:1",
    "A photo of the front of a bus on top of a hill": "bus:1 hill:1",
    "A bathroom with two sinks": "bathroom:1 sink:2",
    "A man skis down a snowy hill": "man:1 snow:mass hill:1",
    "A man on skis": "man:1 skis:mass",
    "A woman waters a plant": "woman:1 plant:1",
    "A boy learns to ski": "boy:1",
    "Boys playing baseball": "boy:plural",
    "A baseball player throws a baseball": "player:1 baseball:1",
    "A passenger train": "train:1",
    "Motorcycle riders": "motorcycle:plural rider:plural",
    "A glass door": "door:1",
    "A fire-hydrant by a t.v.": "fire hydrant:1 tv:1",
    "A man wearing glasses": "man:1 wearing glasses:1",
    "!!! ...": "",
}


@pytest.fixture(scope="module")
def parse():
    lexicon = load_lexicon()
    return lambda texts: parse_captions(pa.array(texts, pa.string()), lexicon).to_pylist()


def describe(nouns, caption):
    return " ".join(
        f"{'-' * (noun['role'] == 'negated')}{noun['term']}:{noun['count'] or noun['amount']}"
        for noun in nouns
        if noun["caption"] == caption and noun["role"] != "modifier"
    )


@pytest.mark.parametrize(
    "rewrite",
    [
        str,
        str.upper,
        str.title,
        lambda text: f" \n{text.replace(' ', '  ')}\r\n",
        lambda text: text.replace(" ", "\n\xa0"),
    ],
    ids=["plain", "upper", "title", "spaces", "line breaks"],
)
def test_finds_nouns_and_their_amounts_whatever_the_case_and_spacing(parse, rewrite):
    nouns = parse([rewrite(text) for text in CASES])
    assert {text: describe(nouns, row) for row, text in enumerate(CASES)} == CASES


def test_spans_point_into_the_caption_as_written(parse):
    text = "  Été: two Teddy\n Bears near\ta GIRAFE."
    assert [text[noun["start"] : noun["end"]] for noun in parse([text])][-2:] == ["Teddy\n Bears", "GIRAFE"]


def test_no_captions(parse):
    assert parse([]) == []


WORDS = "a two the of no and , 's hot dog dogs orange couple pair skis to is slice herd grassy field 3 - é"


@given(st.lists(st.text() | st.lists(st.sampled_from(WORDS.split())).map(" ".join), min_size=20, max_size=20))
def test_any_text_gives_ordered_spans_within_it(parse, texts):
    previous = (0, 0)
    for noun in parse(texts):
        assert previous <= (noun["caption"], noun["start"])
        assert noun["start"] < noun["end"] <= len(texts[noun["caption"]])
        previous = (noun["caption"], noun["end"])
