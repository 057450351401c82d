"""The nouns of captions. Each is cut into phrases at its function words, and each distinct phrase is parsed once."""

import re
import unicodedata
from array import array
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from nltk.tokenize import RegexpTokenizer
from tqdm import tqdm

from ioid import arrays
from ioid.labels.grammar import DETERMINERS, NEGATIONS, Context
from ioid.labels.lexicon import Lexicon
from ioid.labels.phrases import PhraseParser
from ioid.labels.schemas import NOUNS
from ioid.labels.vocabulary import COLOURS, Vocabulary

# A token takes the spaces and hyphens before it along, so that the tokens' lengths add up to offsets in the caption.
_GAP = r"[\s\-_\u2010\u2011\u200b\ufeff]*"
_TOKEN = _GAP + r"(?:[tT]\.[vV]\b|[iI][tT]['\u2019][sS]\b|[^\W_](?:[^\W_]|[\u0300-\u036f])*|['\u2019][sS]\b|\S)"
_LEADING_GAP = re.compile(_GAP)

_BREAKS = """
    in on at by with for from into onto over under near beside besides behind above below beneath underneath between
    among amongst through thru across along alongside around against atop toward towards upon within during while as
    that which who whose where when but like next together has have had there it they he she them him itself each about
    past off out"""
# One letter for each kind of token, so that a regular expression finds the phrases. Any other word is "w".
_KINDS = {
    **dict.fromkeys(_BREAKS.split(), "."),
    **dict.fromkeys(DETERMINERS, "d"),
    **dict.fromkeys(COLOURS, "c"),
    **dict.fromkeys(NEGATIONS | {"of", "or"}, "o"),
    **dict.fromkeys(("to", "is", "are", "was", "were", "be", "being", "been", "can", "will"), "v"),
    **dict.fromkeys(("and", ",", "&", "/"), "&"),
}
_PHRASE = re.compile(r"d*(?:c&&?(?=c)|od*|[wc])+")
_CHUNK = 20_000


class _Cache(dict):
    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._compute(key)
        return value


def parse_captions(texts: arrays.Column, lexicon: Lexicon) -> pa.Table:
    """A row of `NOUNS` for each noun, in order of caption and then of place."""
    vocabulary = Vocabulary(lexicon)
    parser, tokenize = PhraseParser(vocabulary), RegexpTokenizer(_TOKEN, flags=re.UNICODE).tokenize
    gaps = _Cache(lambda token: len(token) - len(_LEADING_GAP.sub("", token, 1)))
    spelled = _Cache(lambda token: vocabulary.correct(_normal(token[gaps[token] :])))
    kinds = _Cache(lambda token: _KINDS.get(word := spelled[token], "w" if word[-1:].isalnum() else "."))
    found: list[tuple] = []
    bounds = [0]

    def parse(key: tuple) -> int:
        before, after, *tokens = key
        ends = list(accumulate(map(len, tokens)))
        for first, last, *rest in parser.parse(
            [spelled[t] for t in tokens], Context(before, after == "d", after == "&")
        ):
            found.append((ends[first] - len(tokens[first]) + gaps[tokens[first]], ends[last], *rest))
        bounds.append(len(found))
        return len(bounds) - 2

    phrases, kind_of, uses = _Cache(parse), kinds.__getitem__, array("i")
    with tqdm(desc="Parsing captions", total=len(texts), unit="caption", delay=2) as progress:
        for first in range(0, len(texts), _CHUNK):
            chunk = texts[first : first + _CHUNK].to_pylist()
            for row, text in enumerate(chunk, first):
                tokens = tokenize(text)
                codes = "".join(map(kind_of, tokens)) + "."
                for match in _PHRASE.finditer(codes):
                    start, stop = match.span()
                    phrase = phrases[(codes[start - 1] == "v", codes[stop], *tokens[start:stop])]
                    uses.extend((row, len("".join(tokens[:start])), phrase))
            progress.update(len(chunk))
    captions, offsets, used = np.frombuffer(uses, np.int32).reshape(-1, 3).T
    use, noun = arrays.expand(np.array(bounds)[used], np.array(bounds)[used + 1])
    columns = zip(*found, strict=True) if found else [[]] * (len(NOUNS) - 1)
    start, end, *rest = (pa.array(c, f.type).take(noun) for c, f in zip(columns, list(NOUNS)[1:], strict=True))
    spans = [arrays.to_numpy(edge) + offsets[use] for edge in (start, end)]
    return pa.table([captions[use], *spans, *rest], schema=NOUNS)


def _normal(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'")
