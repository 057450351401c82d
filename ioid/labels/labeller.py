"""All steps of labelling in one call, for one captions file and one annotation file."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from ioid import arrays, storage
from ioid.coco.annotations import Annotations
from ioid.coco.captions import read_captions
from ioid.coco.corpus import Corpus
from ioid.coco.interest import write_interest
from ioid.labels.candidates import Matches, match_candidates
from ioid.labels.choice import Choice, choose
from ioid.labels.lexicon import load_lexicon
from ioid.labels.nouns import parse_captions
from ioid.labels.resolve import Filtered, FilterParams, filter_captions, label_segments, list_links, referred


@dataclass(frozen=True)
class Labelling:
    annotations: Annotations
    corpus: Corpus
    nouns: pa.Table
    matches: Matches
    choice: Choice
    filtered: Filtered

    @cached_property
    def segments(self) -> pa.Table:
        """`SEGMENT_LABELS`, in the order of the annotation file."""
        references = referred(self.nouns, self.matches.candidates, self.choice)
        return label_segments(self.corpus, *references, self.filtered.used)

    @property
    def links(self) -> pa.Table:
        return list_links(self.corpus, self.nouns, self.matches.candidates, self.choice, self.filtered.used)

    def summary(self) -> str:
        kept, captions = self.filtered.labelled, self.filtered.kept
        marked = arrays.to_numpy(self.segments["is_ioi"]).sum()
        text = f"{marked:,} instances of interest in {kept.sum():,} of {len(kept):,} images; "
        text += f"{captions.sum():,} of {len(captions):,} captions pass the filter"
        frequent = ", ".join(f"{row['term']} ({row['count']:,})" for row in self.matches.unmatched[:8].to_pylist())
        return text + (f"\nmost frequent nouns without a candidate: {frequent}" if frequent else "")

    def write(self, url: storage.Location) -> None:
        """Write the interest file."""
        is_ioi, interest = (arrays.to_numpy(self.segments[name]) for name in ("is_ioi", "interest"))
        write_interest(url, self.annotations, self.filtered.labelled, is_ioi, interest)


def label(
    annotations: Annotations, captions: storage.Location, params: FilterParams, lexicon: storage.Location | None = None
) -> Labelling:
    """`lexicon` is a file of the user's own words."""
    words = load_lexicon(annotations.categories, lexicon)
    corpus = Corpus.of(annotations, read_captions(captions, annotations))
    nouns = parse_captions(corpus.captions["text"], words)
    matches = match_candidates(corpus, nouns, words)
    choice = choose(corpus, nouns, matches.candidates)
    return Labelling(annotations, corpus, nouns, matches, choice, filter_captions(corpus, matches.captions, params))
