"""The work of reviewing: which image comes next, how far along it is, and taking decisions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from io import FileIO

import numpy as np

from ioid import arrays, storage, tables
from ioid.coco.corpus import load_corpus
from ioid.errors import InputError
from ioid.labels.schemas import LINKS
from ioid.review.dataset import Dataset, Noun
from ioid.review.decisions import Answer, Decided, Decisions, Discard, Entry, Span
from ioid.review.journal import Journal


class ConflictError(Exception):
    """Someone else decided otherwise since the page last looked."""


@dataclass(frozen=True)
class Change:
    """`before` is the answer that the page showed. Null is no answer."""

    caption: str
    start: int
    end: int
    before: list[int] | None
    after: list[int] | None


@dataclass(frozen=True)
class Progress:
    nouns: int
    open_nouns: int
    images: int
    open_images: int
    instances: int
    seconds: float


def load_dataset(outputs: storage.Location) -> Dataset:
    url = storage.join(outputs, "resolve/proposals.parquet")
    if not storage.exists(url):
        raise InputError(f"{url}: no such file. Run `dvc repro resolve` first, and this command in the same folder")
    proposals = tables.read_table(url, LINKS)
    if not len(proposals):
        raise InputError(f"{url}: no noun has a candidate, so there is nothing to review")
    folders = {source: storage.join(outputs, "ingest", source) for source in proposals["source"].unique().to_pylist()}
    return Dataset(load_corpus(folders, masks=True), proposals)


class Session:
    """Images are taken whole, in order of their least confident link: five captions tend to share one mistake."""

    def __init__(self, dataset: Dataset, journal: Journal, max_confidence: float = 1) -> None:
        self.dataset, self._journal, self._max_confidence = dataset, journal, max_confidence
        links, count = dataset.links, len(dataset.keys)
        self._given = np.zeros(count, bool)
        self._given[dataset.segments.image[arrays.to_numpy(dataset.corpus.segments["given"].is_valid())]] = True
        confidence = arrays.to_numpy(links.table["confidence"]).astype(float)
        caption = arrays.to_numpy(links.table["caption"].dictionary_encode().combine_chunks().indices)
        due = arrays.to_numpy(links.table["used"]) & (confidence <= max_confidence) & ~self._given[links.image]
        due &= ~arrays.repeats(links.image, caption, arrays.to_numpy(links.table["start"]))
        self._due = np.bincount(links.image[due], minlength=count)
        self._first_doubt = arrays.group_max(1 - confidence[due], links.image[due], count)
        self._counted: Decisions | None = None
        self.progress()

    def is_open(self, noun: Noun) -> bool:
        return noun.answer is None and noun.confidence <= self._max_confidence

    def state(self, image: int) -> tuple[list[Noun], bool]:
        """The nouns that bear on the image's labels, and whether it is discarded."""
        with self._current():
            return self._nouns(image), self._decided(image).discarded

    def upcoming(self, count: int, seen: Sequence[int] = ()) -> list[int]:
        """The images with the least confident open links, but for those `seen`."""
        with self._current():
            doubt = np.where(self._open > 0, self._doubt, -1)
        doubt[list(seen)] = -1
        found: list[int] = []
        while len(found) < count and doubt[image := int(doubt.argmax())] >= 0:
            found.append(image)
            doubt[image] = -1
        return found

    def progress(self) -> Progress:
        with self._current():
            return Progress(
                nouns=int(self._total.sum()),
                open_nouns=int(self._open.sum()),
                images=int(np.count_nonzero(self._total)),
                open_images=int(np.count_nonzero(self._open)),
                instances=int(self._instances.sum()),
                seconds=float(self._seconds.sum()),
            )

    def decide(self, image: int, changes: Sequence[Change], discarded: bool | None, seconds: float) -> None:
        """Write all of it or none. What already stands is not written again, so a request can be repeated."""
        source, image_id = self.dataset.keys[image]
        segments = set(self.dataset.segments.values(image, "id"))
        with self._current() as file:
            answers = {noun.span: noun.answer for noun in self._nouns(image)}
            entries: list[Entry] = []
            for change in changes:
                span = Span(change.caption, change.start, change.end)
                if span not in answers:
                    raise ConflictError("the image no longer has that noun")
                if unknown := set(change.after or ()) - segments:
                    raise InputError(f"image {image_id} has no segment {min(unknown)}")
                if answers[span] == (after := _in_order(change.after)):
                    continue
                if answers[span] != _in_order(change.before):
                    raise ConflictError(f"“{span.caption[span.start : span.end]}” was answered somewhere else")
                entries.append(Answer(source=source, image_id=image_id, **span._asdict(), segments=after))
            if discarded not in (None, self._decided(image).discarded):
                entries.append(Discard(source=source, image_id=image_id, discarded=bool(discarded)))
            elif entries and self._decided(image).discarded:
                raise ConflictError("the image is discarded")
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            for entry in entries:
                entry.seconds, entry.at = round(seconds / len(entries), 2), now
            self._journal.append(file, entries)
            self._count(image)

    def _decided(self, image: int) -> Decided:
        return self._journal.decisions.get(self.dataset.keys[image], Decided())

    def _nouns(self, image: int) -> list[Noun]:
        return [] if self._given[image] else [n for n in self.dataset.nouns(image, self._decided(image)) if n.used]

    @contextmanager
    def _current(self) -> Iterator[FileIO]:
        """Lock the journal, and count afresh if someone else has changed it."""
        with self._journal.locked() as file:
            if self._counted is not self._journal.decisions:
                self._total, self._open, self._doubt = self._due.copy(), self._due.copy(), self._first_doubt.copy()
                self._instances, self._seconds = np.zeros((2, len(self._due)))
                for key in self._journal.decisions.keys() & self.dataset.rows.keys():
                    self._count(self.dataset.rows[key])
                self._counted = self._journal.decisions
            yield file

    def _count(self, image: int) -> None:
        nouns, decided = self._nouns(image), self._decided(image)
        doubts = [1 - noun.confidence for noun in nouns if self.is_open(noun)]
        answers = [noun.answer for noun in nouns if noun.answer is not None]
        self._total[image], self._doubt[image] = len(doubts) + len(answers), max(doubts, default=0)
        self._open[image] = 0 if decided.discarded else len(doubts)
        self._instances[image] = 0 if decided.discarded else len({id for answer in answers for id in answer})
        self._seconds[image] = decided.seconds if nouns else 0


def _in_order(ids: list[int] | None) -> list[int] | None:
    return None if ids is None else sorted(set(ids))
