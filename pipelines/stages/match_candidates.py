"""Match each noun to the segments that it could mean, and report the nouns that have none."""

from ioid import tables
from ioid.labels.candidates import match_candidates, write_unmatched
from ioid.labels.lexicon import load_lexicon
from ioid.labels.schemas import CANDIDATES, CAPTION_MATCHES, NOUNS
from pipelines.data import read_corpus
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    corpus = read_corpus(stage)
    nouns = tables.read_table("outputs/parse_captions/nouns.parquet", NOUNS)
    matches = match_candidates(corpus, nouns, load_lexicon(corpus.categories, "lexicon.toml"))
    tables.write_table(stage.out / "candidates.parquet", matches.candidates, CANDIDATES)
    tables.write_table(stage.out / "captions.parquet", matches.captions, CAPTION_MATCHES)
    write_unmatched(stage.out / "unmatched.csv", matches)
    stage.run.log_metrics({"candidates": len(matches.candidates)})
