"""Match each noun to the segments that it could mean, and report the nouns that have none."""

import pyarrow.csv

from ioid import storage, tables
from ioid.labels.candidates import match_candidates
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
    with storage.writing(stage.out / "unmatched.csv") as file:
        pyarrow.csv.write_csv(matches.unmatched, file)
    stage.run.log_metrics({"candidates": len(matches.candidates)})
