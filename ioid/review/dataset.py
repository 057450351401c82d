"""The corpus and the rules' links, looked up an image at a time, with people's answers laid over them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.corpus import Corpus
from ioid.errors import InputError
from ioid.review.decisions import Decided, Span


@dataclass(frozen=True)
class Noun:
    span: Span
    term: str
    candidates: list[int]
    proposed: list[int]
    """Segment ids: those it could mean, the likeliest first, and those that the rules chose."""
    rule: str
    confidence: float
    used: bool
    answer: list[int] | None = None

    @property
    def chosen(self) -> list[int]:
        return self.proposed if self.answer is None else self.answer


class Grouped:
    """A table whose rows belong to images."""

    def __init__(self, table: pa.Table, image: np.ndarray, images: int) -> None:
        self.table, self.image = table.combine_chunks(), image
        self._order, self._bounds = np.argsort(image, kind="stable"), arrays.offsets(image, images)

    def rows(self, image: int) -> np.ndarray:
        return self._order[self._bounds[image] : self._bounds[image + 1]]

    def records(self, image: int) -> list[dict[str, Any]]:
        return self.table.take(self.rows(image)).to_pylist()

    def values(self, image: int, column: str) -> list[Any]:
        values = self.table[column]
        return [values[row].as_py() for row in self.rows(image).tolist()]


class Dataset:
    def __init__(self, corpus: Corpus, proposals: pa.Table) -> None:
        """`proposals` are `LINKS` as the rules made them."""
        self.corpus, count = corpus, len(corpus.images)
        self.keys = list(zip(corpus.images["source"].to_pylist(), corpus.images["image_id"].to_pylist(), strict=True))
        self.rows = {key: row for row, key in enumerate(self.keys)}
        self.segments = Grouped(corpus.segments, arrays.to_numpy(corpus.segments["image"]), count)
        self.captions = Grouped(corpus.captions, arrays.to_numpy(corpus.captions["image"]), count)
        image = arrays.positions(_names(proposals), _names(corpus.images))
        if (image < 0).any():
            raise InputError("the links name images that the dataset no longer has: run `dvc repro resolve`")
        self.links = Grouped(proposals, image, count)

    def answers(self, image: int, decided: Decided) -> dict[Span, list[int]]:
        """Those that still fit: the image has their caption, and every segment that they name."""
        captions, segments = self.captions.values(image, "text"), set(self.segments.values(image, "id"))
        return {s: ids for s, ids in decided.answers.items() if s.caption in captions and segments.issuperset(ids)}

    def nouns(self, image: int, decided: Decided) -> list[Noun]:
        """An answer takes the place of every link that it overlaps, and stands even where the rules see no noun."""
        links = {noun.span: noun for noun in map(_noun, self.links.records(image))}
        answers = self.answers(image, decided)
        nouns = [link for link in links.values() if not any(map(link.span.overlaps, answers))]
        for span, ids in answers.items():
            under = [link for link in links.values() if link.span.overlaps(span)]
            nouns.append(
                Noun(
                    span,
                    term=under[-1].term if under else span.caption[span.start : span.end].lower(),
                    candidates=list(dict.fromkeys(id for link in under for id in link.candidates)),
                    proposed=list(dict.fromkeys(id for link in under for id in link.proposed)),
                    rule=under[-1].rule if under else "",
                    confidence=min((link.confidence for link in under), default=1),
                    used=all(link.used for link in under),
                    answer=ids,
                )
            )
        captions = self.captions.values(image, "text")
        return sorted(nouns, key=lambda noun: (captions.index(noun.span.caption), noun.span.start))


def _noun(link: dict[str, Any]) -> Noun:
    span = Span(link["caption"], link["start"], link["end"])
    return Noun(span, link["noun"], link["candidates"], link["chosen"], link["rule"], link["confidence"], link["used"])


def _names(table: pa.Table) -> arrays.Column:
    return pc.binary_join_element_wise(table["source"], table["image_id"].cast(pa.string()), "/")
