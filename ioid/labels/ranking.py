"""Putting each noun's candidates in the order in which a reader would think of them."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.corpus import Corpus
from ioid.labels.geometry import Layout

_ANCHORS = 4


class Pool:
    """All candidates, as arrays with one entry for each, in order of noun."""

    def __init__(self, corpus: Corpus, nouns: pa.Table, candidates: pa.Table) -> None:
        self.corpus, self.nouns, self.layout = corpus, nouns, Layout(corpus)
        self.noun, self.segment, self.fallback, self.group = (arrays.to_numpy(c) for c in candidates.columns)
        self.caption = self.of_noun("caption")
        self.category = corpus.category_rows()[self.segment]
        self.stuff = np.array([not c.isthing for c in corpus.categories], bool)[self.category]
        self.crowd = arrays.to_numpy(corpus.segments["iscrowd"])[self.segment]
        self.size = self.layout.size[self.segment]
        self.refers = ~self.noun_is("role", "modifier")

    def of_noun(self, column: str) -> np.ndarray:
        return arrays.to_numpy(self.nouns[column])[self.noun]

    def noun_is(self, column: str, value: str) -> np.ndarray:
        return arrays.to_numpy(pc.equal(self.nouns[column], value))[self.noun]

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over the candidates of the same noun."""
        return np.bincount(self.noun, values, len(self.nouns)).astype(np.float32)[self.noun]

    def largest(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The largest value `among` the candidates of the same noun, or else the candidate's own."""
        found = np.full(len(self.nouns), -np.inf, np.float32)
        np.maximum.at(found, self.noun[among], values[among].astype(np.float32))
        return np.where(np.isfinite(found)[self.noun], found[self.noun], values)

    @cached_property
    def nearness(self) -> np.ndarray:
        """To the other things that the caption names. A caption that names none follows the image's other captions."""
        single = ~self.stuff & ~self.crowd & self.refers
        # A thing anchors others as far as it is likely to be meant itself, which its size tells.
        likely = np.exp(self.size - self.largest(self.size, single)).clip(None, 1)
        likely = np.where(self.of_noun("count") == 1, likely, np.sqrt(likely))
        rows = np.flatnonzero(single & (likely > 0.2))
        anchors = rows[arrays.group_rank(likely[rows], self.noun[rows]) < _ANCHORS]
        rivals = np.flatnonzero(single & (self.total(self.refers) > 1))
        i, j = arrays.join(self.caption[rivals], self.caption[anchors])
        apart = self.category[rivals][i] != self.category[anchors][j]
        i, j = rivals[i[apart]], anchors[j[apart]]
        own = arrays.group_max(likely[j] * self.layout.nearness(self.segment[i], self.segment[j]), i, len(self.noun))
        anchored = np.bincount(i, minlength=len(own)) > 0
        sums, counts = (np.bincount(self.segment, v, len(self.layout.size)) for v in (own, anchored))
        usual = (sums / counts.clip(1)).astype(np.float32)[self.segment]
        return np.where(anchored, (2 * own + usual) / 3, usual)


def prominence(pool: Pool) -> np.ndarray:
    """In units of the logarithm of area: a thing at the edge must be four times as large as one in the middle."""
    placing = (
        3 * (pool.nearness - pool.largest(pool.nearness, pool.refers)) - 1.4 * pool.layout.off_centre[pool.segment]
    )
    # Crowds come last. Stuff that a word only falls back on must be five times as large to come first.
    return pool.size + placing * ~pool.stuff - np.float32(100) * pool.crowd - np.float32(1.6) * pool.fallback
