"""Labels from the rules' links and people's decisions together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.corpus import Corpus, replace
from ioid.labels.resolve import Filtered, label_segments
from ioid.labels.schemas import LINKS
from ioid.review.dataset import Dataset, Noun
from ioid.review.decisions import Decisions, ImageKey


@dataclass(frozen=True)
class Reviewed:
    links: pa.Table
    segments: pa.Table
    images: pa.Table
    """`LINKS`, `SEGMENT_LABELS` and `IMAGE_LABELS`."""
    metrics: dict[str, int]


def apply_decisions(
    corpus: Corpus,
    proposals: pa.Table,
    references: tuple[np.ndarray, np.ndarray],
    filtered: Filtered,
    decisions: Decisions,
) -> Reviewed:
    """`references` are the caption and segment rows of what `proposals` chose.

    A label is a person's if a person chose the segment, or turned it down as a candidate and no rule still chooses it.
    """
    dataset = Dataset(corpus, proposals)
    decided = {dataset.rows[key]: value for key, value in decisions.items() if key in dataset.rows}
    touched, discarded = np.zeros((2, len(corpus.images)), bool)
    picked, judged = np.zeros((2, len(corpus.segments)), bool)
    links, pairs, applied = [], [], 0
    for image in sorted(decided):
        touched[image], discarded[image] = True, decided[image].discarded
        rows = dict(zip(dataset.segments.values(image, "id"), dataset.segments.rows(image).tolist(), strict=True))
        nouns = dataset.nouns(image, decided[image])
        applied += sum(noun.answer is not None for noun in nouns)
        for caption, noun in _in_captions(dataset, image, nouns):
            links.append(_link(dataset.keys[image], noun, bool(filtered.used[caption])))
            pairs += [(caption, rows[id]) for id in noun.chosen]
            if noun.answer is not None and filtered.used[caption]:
                picked[[rows[id] for id in noun.answer]] = judged[[rows[id] for id in noun.candidates]] = True

    kept = np.stack(references, 1)[~touched[dataset.captions.image[references[0]]]]
    captions, segments = np.concatenate([kept, np.array(pairs, kept.dtype).reshape(-1, 2)]).T
    labels = label_segments(corpus, captions, segments, filtered.used)
    by_person = picked | (judged & ~arrays.to_numpy(labels["is_ioi"]))
    origin = pc.if_else(pc.and_(pc.equal(labels["origin"], "rule"), by_person), "person", labels["origin"])
    return Reviewed(
        pa.concat_tables([proposals.filter(~touched[dataset.links.image]), pa.Table.from_pylist(links, LINKS)]),
        replace(labels, origin=origin),
        pa.table({"labelled": filtered.labelled & ~discarded, "discarded": discarded}),
        {
            "answers": applied,
            "unmatched_answers": sum(len(value.answers) for value in decisions.values()) - applied,
        },
    )


def _in_captions(dataset: Dataset, image: int, nouns: list[Noun]) -> Iterator[tuple[int, Noun]]:
    """Each noun with its caption's row: twice, where two people wrote the same caption."""
    for row, text in zip(dataset.captions.rows(image).tolist(), dataset.captions.values(image, "text"), strict=True):
        yield from ((row, noun) for noun in nouns if noun.span.caption == text)


def _link(key: ImageKey, noun: Noun, used: bool) -> dict[str, Any]:
    return {
        "source": key[0],
        "image_id": key[1],
        **noun.span._asdict(),
        "noun": noun.term,
        "candidates": noun.candidates,
        "chosen": noun.chosen,
        "rule": noun.rule,
        "confidence": noun.confidence if noun.answer is None else 1,
        "origin": "rule" if noun.answer is None else "person",
        "used": used,
    }
