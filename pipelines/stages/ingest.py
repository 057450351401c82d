"""Read one source's COCO files into tables, and check its photos and masks."""

from ioid.coco.sources import read_source
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    assert stage.key
    corpus = read_source(stage.params.data, stage.key)
    corpus.save(stage.out)
    stage.run.log_metrics({name: len(getattr(corpus, name)) for name in ("images", "segments", "captions")})
