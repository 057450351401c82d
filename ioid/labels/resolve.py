"""From the nouns' choices to a label for each segment, through the paper's caption filter."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.corpus import Corpus
from ioid.errors import InputError
from ioid.labels.choice import Choice
from ioid.labels.schemas import LINKS


@dataclass(frozen=True)
class FilterParams:
    max_unmatched: float = 0.2
    """A caption is dropped when a larger share of its nouns has no candidate, and an image when no caption is left."""
    label_from: Literal["all", "kept"] = "all"
    """Which captions of a kept image label it."""

    def __post_init__(self) -> None:
        if not 0 <= self.max_unmatched <= 1:
            raise InputError(f"max_unmatched must be between 0 and 1, not {self.max_unmatched}")


@dataclass(frozen=True)
class Filtered:
    kept: np.ndarray
    used: np.ndarray
    """For each caption: whether it passes the filter, and whether it labels its image."""
    labelled: np.ndarray
    """For each image."""


def filter_captions(corpus: Corpus, matches: pa.Table, params: FilterParams) -> Filtered:
    image = arrays.to_numpy(corpus.captions["image"])
    kept = arrays.to_numpy(matches["unmatched"]) / arrays.to_numpy(matches["nouns"]).clip(1) <= params.max_unmatched
    labelled = np.bincount(image[kept], minlength=len(corpus.images)) > 0
    used = kept if params.label_from == "kept" else labelled[image]
    labelled[arrays.to_numpy(corpus.segments["image"].filter(corpus.segments["given"].is_valid()))] = True
    return Filtered(kept, used, labelled)


def referred(nouns: pa.Table, candidates: pa.Table, choice: Choice) -> tuple[np.ndarray, np.ndarray]:
    """The caption and the segment of each reference."""
    chosen = candidates.filter(choice.chosen)
    return arrays.to_numpy(nouns["caption"])[arrays.to_numpy(chosen["noun"])], arrays.to_numpy(chosen["segment"])


def label_segments(corpus: Corpus, caption: np.ndarray, segment: np.ndarray, used: np.ndarray) -> pa.Table:
    """`SEGMENT_LABELS`, from references of captions to segments. A label that came with the source stands."""
    total = len(corpus.segments)
    pairs = pc.unique(pa.array((caption.astype(np.int64) * total + segment)[used[caption]]))
    references = np.bincount(arrays.to_numpy(pairs) % max(total, 1), minlength=total)
    captions = np.bincount(arrays.to_numpy(corpus.captions["image"])[used], minlength=len(corpus.images))
    interest = references / captions[arrays.to_numpy(corpus.segments["image"])].clip(1)
    given = corpus.segments["given"]
    return pa.table(
        {
            "is_ioi": pc.coalesce(given, pa.array(references > 0)),
            "interest": pc.coalesce(given.cast(pa.float64()), pa.array(interest)),
            "origin": pc.if_else(given.is_valid(), "source", "rule"),
        }
    )


def list_links(corpus: Corpus, nouns: pa.Table, candidates: pa.Table, choice: Choice, used: np.ndarray) -> pa.Table:
    """`LINKS`: a row for each noun that has a candidate, under keys that do not depend on row numbers."""
    noun = arrays.to_numpy(candidates["noun"])
    order = np.lexsort((choice.rank, noun))
    ids, chosen = corpus.segments["id"].take(candidates["segment"].take(order)), choice.chosen[order]
    rows, link = np.unique(noun, return_inverse=True)
    linked = nouns.take(rows)
    captions = corpus.captions.take(linked["caption"])
    images = corpus.images.select(["source", "image_id"]).take(captions["image"])
    return pa.table(
        {
            "source": images["source"],
            "image_id": images["image_id"],
            "caption": captions["text"],
            "start": linked["start"],
            "end": linked["end"],
            "noun": linked["term"],
            "candidates": arrays.nest(ids, link, len(rows)),
            "chosen": arrays.nest(ids.filter(chosen), link[chosen], len(rows)),
            "rule": choice.rule.take(rows),
            "confidence": choice.confidence[rows].astype(np.float32),
            "origin": pa.repeat("rule", len(rows)),
            "used": used[arrays.to_numpy(linked["caption"])],
        }
    ).cast(LINKS)
