"""Matching nouns to the segments that they could mean."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ioid import arrays, storage
from ioid.coco.categories import COCO_CATEGORIES, plain_name
from ioid.coco.corpus import Corpus
from ioid.labels.lexicon import Lexicon
from ioid.labels.schemas import CANDIDATES, CAPTION_MATCHES


@dataclass(frozen=True)
class Matches:
    candidates: pa.Table
    """`CANDIDATES`, in order of noun."""
    captions: pa.Table
    """`CAPTION_MATCHES`, a row for each caption."""
    unmatched: pa.Table
    """term, count and in_lexicon of the nouns that count against their captions, the most frequent first."""


def match_candidates(corpus: Corpus, nouns: pa.Table, lexicon: Lexicon) -> Matches:
    distinct = pc.unique(nouns["term"])
    terms, term = distinct.to_pylist(), arrays.positions(nouns["term"], distinct)
    caption = arrays.to_numpy(nouns["caption"])
    image = arrays.to_numpy(corpus.captions["image"])[caption].astype(np.int64)
    role = {name: arrays.to_numpy(pc.equal(nouns["role"], name)) for name in ("head", "modifier", "negated")}

    rows = {plain_name(category.name): row for row, category in enumerate(corpus.categories)}
    senses = [
        (number, rows[sense.category], sense.fallback)
        for number, text in enumerate(terms)
        for sense in dict.fromkeys(lexicon.senses.get(text, ()))
        if sense.category in rows
    ]
    sense_term, sense_category, sense_fallback = np.array(senses, np.int64).reshape(-1, 3).T
    bounds = arrays.offsets(sense_term, len(terms))
    noun, sense = arrays.expand(bounds[term], np.where(role["negated"], bounds[term], bounds[term + 1]))
    category, fallback = sense_category[sense], sense_fallback[sense].astype(bool)

    present = arrays.to_numpy(corpus.segments["image"]).astype(np.int64) * len(rows) + corpus.category_rows()
    meant, segment = arrays.join(image[noun] * len(rows) + category, present)
    outright = np.bincount(noun[meant[~fallback[meant]]], minlength=len(nouns)) > 0
    is_stuff = np.array([not c.isthing for c in corpus.categories], bool)
    thing = np.bincount(noun[meant[~fallback[meant] & ~is_stuff[category[meant]]]], minlength=len(nouns)) > 0
    # Among stuff, a fallback stays beside what is named outright: its size may yet bear it out.
    displaced = np.where(is_stuff[category[meant]], thing[noun[meant]], outright[noun[meant]])
    kept = ~fallback[meant] | ~(displaced | role["modifier"][noun[meant]])
    meant, segment = meant[kept], segment[kept]
    group = np.array([text in lexicon.groups for text in terms], bool)
    candidates = pa.table([noun[meant], segment, fallback[meant], group[term[noun[meant]]]], CANDIDATES.names)

    # Where stuff is not annotated, nobody knows whether a word for it has a segment.
    stuff = {plain_name(c.name) for c in (*COCO_CATEGORIES, *corpus.categories) if not c.isthing}
    may_be_stuff = np.array([any(s.category in stuff for s in lexicon.senses.get(t, ())) for t in terms], bool)
    matched = np.bincount(noun[meant], minlength=len(nouns)) > 0
    unknown = ~matched & may_be_stuff[term] & ~arrays.to_numpy(corpus.images["has_stuff"])[image]
    counted = role["head"] & ~unknown

    named = is_stuff[category] & ~fallback & ~role["modifier"][noun]
    owner, row = np.divmod(
        np.unique(caption[noun[named]].astype(np.int64) * len(rows) + category[named]), len(rows) or 1
    )
    ids = np.array([c.id for c in corpus.categories], np.int32)
    total = len(corpus.captions)
    captions = pa.table(
        {
            "nouns": np.bincount(caption[counted], minlength=total),
            "unmatched": np.bincount(caption[counted & ~matched], minlength=total),
            "stuff": arrays.nest(pa.array(ids[row]), owner, total),
        }
    )
    counts = np.bincount(term[counted & ~matched], minlength=len(terms))
    listed = pa.array([text in lexicon.senses for text in terms], pa.bool_())
    unmatched = pa.table({"term": distinct, "count": counts, "in_lexicon": listed}).filter(counts > 0)
    return Matches(
        candidates.cast(CANDIDATES),
        captions.cast(CAPTION_MATCHES),
        unmatched.sort_by([("count", "descending"), ("term", "ascending")]),
    )


def write_unmatched(url: storage.Location, matches: Matches) -> None:
    with storage.writing(url) as file:
        pyarrow.csv.write_csv(matches.unmatched, file)
