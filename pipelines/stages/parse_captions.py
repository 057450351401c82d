"""Extract the nouns of every caption."""

from ioid import tables
from ioid.labels.lexicon import load_lexicon
from ioid.labels.nouns import parse_captions
from ioid.labels.schemas import NOUNS
from pipelines.data import read_corpus
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    corpus = read_corpus(stage)
    nouns = parse_captions(corpus.captions["text"], load_lexicon(corpus.categories, "lexicon.toml"))
    tables.write_table(stage.out / "nouns.parquet", nouns, NOUNS)
    stage.run.log_metrics({"captions": len(corpus.captions), "nouns": len(nouns)})
