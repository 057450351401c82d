"""Choose among each noun's candidates, filter the captions, apply people's decisions, and label every segment."""

from ioid import tables
from ioid.labels.choice import choose
from ioid.labels.resolve import filter_captions, list_links, referred
from ioid.labels.schemas import CANDIDATES, CAPTION_MATCHES, IMAGE_LABELS, LINKS, NOUNS, SEGMENT_LABELS
from ioid.review.apply import apply_decisions
from ioid.review.decisions import read_decisions
from pipelines.data import read_corpus
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    corpus = read_corpus(stage)
    nouns = tables.read_table("outputs/parse_captions/nouns.parquet", NOUNS)
    candidates = tables.read_table("outputs/match_candidates/candidates.parquet", CANDIDATES)
    matches = tables.read_table("outputs/match_candidates/captions.parquet", CAPTION_MATCHES)
    choice = choose(corpus, nouns, candidates)
    filtered = filter_captions(corpus, matches, stage.params.filter)
    proposals = list_links(corpus, nouns, candidates, choice, filtered.used)
    tables.write_table(stage.out / "proposals.parquet", proposals, LINKS)
    reviewed = apply_decisions(corpus, proposals, referred(nouns, candidates, choice), filtered, read_decisions())
    tables.write_table(stage.out / "links.parquet", reviewed.links, LINKS)
    tables.write_table(stage.out / "segments.parquet", reviewed.segments, SEGMENT_LABELS)
    tables.write_table(stage.out / "images.parquet", reviewed.images, IMAGE_LABELS)
    counts = {"captions": len(corpus.captions), "kept_captions": int(filtered.kept.sum()), "links": len(reviewed.links)}
    stage.report(counts | reviewed.metrics)
