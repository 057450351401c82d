"""Choose among each noun's candidates, filter the captions, and label every segment."""

import pyarrow as pa

from ioid import tables
from ioid.labels.choice import choose
from ioid.labels.resolve import filter_captions, label_segments, list_links, referred
from ioid.labels.schemas import CANDIDATES, CAPTION_MATCHES, IMAGE_LABELS, LINKS, NOUNS, SEGMENT_LABELS
from pipelines.data import read_corpus
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    corpus = read_corpus(stage)
    nouns = tables.read_table("outputs/parse_captions/nouns.parquet", NOUNS)
    candidates = tables.read_table("outputs/match_candidates/candidates.parquet", CANDIDATES)
    matches = tables.read_table("outputs/match_candidates/captions.parquet", CAPTION_MATCHES)
    choice = choose(corpus, nouns, candidates)
    filtered = filter_captions(corpus, matches, stage.params.filter)
    links = list_links(corpus, nouns, candidates, choice, filtered.used)
    labels = label_segments(corpus, *referred(nouns, candidates, choice), filtered.used)
    tables.write_table(stage.out / "links.parquet", links, LINKS)
    tables.write_table(stage.out / "segments.parquet", labels, SEGMENT_LABELS)
    tables.write_table(stage.out / "images.parquet", pa.table({"labelled": filtered.labelled}), IMAGE_LABELS)
    stage.report({"captions": len(corpus.captions), "kept_captions": int(filtered.kept.sum()), "links": len(links)})
