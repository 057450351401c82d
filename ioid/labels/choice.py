"""Choosing, among a noun's candidates, the segments that a reader would mean."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.corpus import Corpus


@dataclass(frozen=True)
class Choice:
    chosen: np.ndarray
    rank: np.ndarray
    """For each candidate: whether its noun means it, and its place among the noun's candidates."""
    rule: pa.Array
    confidence: np.ndarray
    """For each noun."""


def choose(corpus: Corpus, nouns: pa.Table, candidates: pa.Table) -> Choice:
    noun, segment = arrays.to_numpy(candidates["noun"]), arrays.to_numpy(candidates["segment"])
    area = arrays.to_numpy(corpus.segments["area"])[segment]
    rank = arrays.group_rank(area, noun)
    count = arrays.to_numpy(nouns["count"])[noun]
    chosen = np.where(count > 0, rank < count, area >= 0.08 * arrays.group_max(area, noun, len(nouns))[noun])
    chosen &= arrays.to_numpy(pc.not_equal(nouns["role"], "modifier"))[noun]
    return Choice(chosen, rank, nouns["amount"].combine_chunks(), 1 / np.bincount(noun, minlength=len(nouns)).clip(1))
