"""The tables of labelling. `caption`, `noun` and `segment` are row numbers in the tables of those."""

import pyarrow as pa

from ioid import tables

NOUNS = tables.declare(
    "nouns",
    1,
    [
        ("caption", pa.int32()),
        ("start", pa.int32()),  # The noun is `text[start:end]`, in characters of the caption as it was written.
        ("end", pa.int32()),
        ("term", pa.string()),  # its entry in the lexicon, or else its singular
        ("role", pa.string()),  # head, attribute ("grassy hill"), modifier ("pizza box") or negated
        ("amount", pa.string()),  # one, number, mass ("broccoli"), plural, few or many
        ("count", pa.int16()),  # 0 where the amount is vague
        ("definite", pa.bool_()),
        ("minor", pa.bool_()),  # It is said to be young or small.
    ],
)

CANDIDATES = tables.declare(
    "candidates",
    1,
    [
        ("noun", pa.int32()),
        ("segment", pa.int32()),
        ("fallback", pa.bool_()),  # The noun does not name its category outright.
        ("group", pa.bool_()),  # The noun is a word for several categories.
    ],
)

CAPTION_MATCHES = tables.declare(
    "caption-matches",
    1,
    [
        ("nouns", pa.int16()),  # those that count for the caption filter
        ("unmatched", pa.int16()),
        ("stuff", pa.list_(pa.int32())),  # the ids of the stuff categories that it could mean
    ],
)

LINKS = tables.declare(
    "links",
    1,
    [
        ("source", pa.string()),
        ("image_id", pa.int64()),
        ("caption", pa.string()),  # the text
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("noun", pa.string()),  # the term
        ("candidates", pa.list_(pa.int64())),  # segment ids, the likeliest first
        ("chosen", pa.list_(pa.int64())),
        ("rule", pa.string()),
        ("confidence", pa.float32()),
        ("origin", pa.string()),  # rule or person
        ("used", pa.bool_()),  # False where the caption filter keeps it out of the labels
    ],
)

SEGMENT_LABELS = tables.declare(
    "segment-labels",
    1,
    [
        ("is_ioi", pa.bool_()),
        ("interest", pa.float32()),
        ("origin", pa.string()),  # rule, person, or source for a label that came with the data
    ],
)

IMAGE_LABELS = tables.declare("image-labels", 1, [("labelled", pa.bool_()), ("discarded", pa.bool_())])
