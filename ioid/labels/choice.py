"""Choosing, among a noun's candidates, the segments that a reader would mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np
import orjson
import pyarrow as pa

from ioid import arrays
from ioid.coco.categories import plain_name
from ioid.coco.corpus import Corpus
from ioid.labels.ranking import Pool, prominence
from ioid.labels.turns import take_turns

Weights = Mapping[str, float]
_MAJORITY = 0.6
RULES = ("modifier", "fallback", "category group", "only candidate", "stuff", "one", "number", "group")


@dataclass(frozen=True)
class Choice:
    chosen: np.ndarray
    rank: np.ndarray
    """For each candidate: whether its noun means it, and its place among the noun's candidates."""
    rule: pa.Array
    confidence: np.ndarray
    """For each noun."""


def load_weights() -> Weights:
    """As `python -m benchmarks.label_fit` fitted them."""
    return orjson.loads(resources.files(__package__).joinpath("weights.json").read_bytes())


class Ranked:
    """Candidates in order. What a noun's number settles is `certain`; those `in_doubt` are weighed one by one."""

    def __init__(self, pool: Pool) -> None:
        self.pool, self.score = pool, prominence(pool)
        self.rank = arrays.group_rank(self.score, pool.noun)
        self.turns = turns = take_turns(pool, self.rank)
        self.place = self.rank - turns.taken
        self.counted = turns.count > 0
        plural = ~self.counted & ~pool.noun_is("amount", "mass") & ~pool.stuff & ~pool.fallback
        # A lone "men" does not outvote captions that all say "a man".
        self.outvoted = (turns.counting >= _MAJORITY) & (turns.taken == 0) & ~pool.stuff
        plural &= ~self.outvoted
        due = self.place < np.where(self.counted, turns.count, 1 + plural)
        free = pool.refers & (self.place >= 0)
        guessed = pool.fallback & ~pool.stuff & ~turns.repeated
        self.certain = free & due & ~guessed
        # A table can be both a thing and stuff, and a wall two kinds of stuff: a number says nothing of those.
        mixed = pool.stuff | ((pool.total(pool.stuff & (self.rank == 0)) > 0) & (self.rank == 1))
        mixed &= ~pool.fallback | (self.rank == 0)
        self.in_doubt = free & ~self.certain & (~self.counted | due | mixed)

    def cues(self) -> Iterator[tuple[str, np.ndarray]]:
        """Named values with one entry for each candidate. They come one at a time, to spare memory."""
        pool, turns = self.pool, self.turns
        single = (self.place >= 0) & ~pool.crowd
        smaller = (pool.size - pool.largest(pool.size, single)) * single
        thing = ~pool.stuff & single
        person = np.array([plain_name(c.name) == "person" for c in pool.corpus.categories], bool)[pool.category]
        outvoted = self.outvoted & (self.rank >= turns.stated)
        yield "any", np.ones(len(single), np.float32)
        yield "crowd", pool.crowd
        yield "stuff", pool.stuff
        yield "person", person
        yield "smaller", smaller
        yield "speck", (smaller < -4) & thing
        yield "smaller stuff", smaller * pool.stuff
        yield "candidates", np.log(pool.total(single).clip(1)) * ~(pool.fallback | pool.group | outvoted)
        yield "farther", (pool.nearness - pool.largest(pool.nearness, single)) * thing
        yield "beyond a count", (turns.stated > 1) & (self.rank >= turns.stated) & (turns.taken == 0) & ~pool.stuff
        yield "fallback", pool.fallback
        yield "category group", pool.group
        support = self._support()
        yield "support", support * (pool.fallback | pool.group)
        yield "lone guess", (support < 0.3) & pool.fallback & thing

    def _support(self) -> np.ndarray:
        """The share of the image's captions that could mean the segment."""
        pool, total = self.pool, len(self.pool.layout.size)
        rows = np.flatnonzero(pool.refers)
        rows = rows[~arrays.repeats(pool.caption[rows].astype(np.int64) * total + pool.segment[rows])]
        image = arrays.to_numpy(pool.corpus.captions["image"])
        return np.bincount(pool.segment[rows], minlength=total)[pool.segment] / np.bincount(image)[image][pool.caption]


def choose(corpus: Corpus, nouns: pa.Table, candidates: pa.Table, weights: Weights | None = None) -> Choice:
    weights = weights or load_weights()
    pool = Pool(corpus, nouns, candidates)
    ranked = Ranked(pool)
    odds = np.asarray(sum(np.float32(weights[name]) * values for name, values in ranked.cues()))
    chosen = ranked.certain | (ranked.in_doubt & (odds > 0))

    # A noun is as sure as its least sure decision: a doubt weighed, or a close race for the last place of a number.
    outside = ranked.counted & ~ranked.certain & ~ranked.in_doubt & (ranked.place >= 0)
    margin = np.where(outside, -pool.largest(-ranked.score, ranked.certain) - ranked.score, np.inf)
    margin = np.where(ranked.in_doubt, np.abs(odds), margin)
    doubt = 1 / (1 + np.exp(margin.clip(0, 20)))
    short = ranked.turns.count > pool.total(~pool.stuff).clip(1)
    doubt = np.maximum(doubt, 0.25 * (~pool.refers | (chosen & pool.fallback) | (short & ~pool.stuff)))
    confidence = 1 - arrays.group_max(doubt, pool.noun, len(nouns))

    cases = [~pool.refers, pool.fallback, pool.group, pool.total(pool.refers) == 1, pool.stuff, ranked.turns.count == 1]
    rules, first = np.zeros(len(nouns), np.int8), ranked.rank == 0
    rules[pool.noun[first]] = np.select([*cases, ranked.counted], range(len(RULES) - 1), len(RULES) - 1)[first]
    return Choice(chosen, ranked.rank, pa.array(RULES).take(rules), confidence)
