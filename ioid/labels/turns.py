"""Nouns of one caption that name the same category take turns: "a man and a woman" are two people."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from ioid import arrays
from ioid.labels.ranking import Pool


@dataclass(frozen=True)
class Turns:
    """One entry for each candidate, about its noun."""

    taken: np.ndarray
    """How many of the noun's first candidates other nouns have taken."""
    count: np.ndarray
    """How many it takes, or 0 where that is vague."""
    stated: np.ndarray
    """The most of its category that any caption of the image counts."""
    counting: np.ndarray
    """The share of the image's nouns for its category that give a number."""
    repeated: np.ndarray
    """It is a vague word for something that the caption also names outright: "a hand" after "a man"."""


def take_turns(pool: Pool, rank: np.ndarray) -> Turns:
    """A noun's category is that of its first candidate. Counted nouns go first, and the young and small last."""
    first = np.flatnonzero(rank == 0)
    nouns = pool.nouns.take(pool.noun[first])
    categories = len(pool.corpus.categories)
    _, queue = np.unique(pool.caption[first].astype(np.int64) * categories + pool.category[first], return_inverse=True)
    count = arrays.to_numpy(nouns["count"]).astype(np.int64)
    outright = (pool.noun_is("role", "head") & ~pool.fallback & ~pool.stuff & ~pool.group)[first]
    repeated = ~outright & (np.bincount(queue, outright)[queue] > 0) & ~pool.group[first]

    # "A man holds a cat, and the man smiles" has one man.
    term = arrays.positions(nouns["term"], pc.unique(nouns["term"]))
    again = arrays.repeats(queue, term) & arrays.to_numpy(nouns["definite"])
    takes = count * (outright & ~again)
    order = np.lexsort((arrays.to_numpy(nouns["minor"]), queue))
    before = np.empty_like(takes)
    before[order] = takes[order].cumsum() - takes[order]
    totals = np.bincount(queue, takes).astype(np.int64)
    taken = np.where(count > 0, before - (totals.cumsum() - totals)[queue], totals[queue]) * (outright & ~again)
    # Where too few are left, the nouns were about the same ones after all.
    left = pool.total(~pool.stuff)[first].astype(np.int64) - np.where(count > 0, count, 2)
    taken = np.minimum(taken, left.clip(0))

    image = arrays.to_numpy(pool.corpus.captions["image"])[pool.caption[first]].astype(np.int64)
    _, kind = np.unique(image * categories + pool.category[first], return_inverse=True)
    stated = arrays.group_max(totals[queue], kind, len(kind))[kind]
    counting = (np.bincount(kind, count > 0) / np.bincount(kind))[kind].astype(np.float32)
    own = np.cumsum(np.diff(pool.noun, prepend=-1) != 0) - 1
    return Turns(taken[own], np.where(repeated, 1, count)[own], stated[own], counting[own], repeated[own])
