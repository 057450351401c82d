"""What the data stages share: their settings, and the tables that `ingest` wrote."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ioid.coco.corpus import Corpus, load_corpus
from ioid.coco.download import HOST
from ioid.demo.dataset import DemoParams

if TYPE_CHECKING:
    from pipelines.stage import Stage


@dataclass(frozen=True)
class FetchParams:
    dataset: Literal["demo", "coco", "none"]
    """Draw the demo scenes, download what `data.root` lacks of COCO 2017, or use the files as they are."""
    demo: DemoParams = field(default_factory=DemoParams)
    host: str = HOST
    downloads: str = "data/downloads"
    """A local folder for archives on their way."""


def read_corpus(stage: "Stage", *, masks: bool = False) -> Corpus:
    return load_corpus({name: f"outputs/ingest/{name}" for name in stage.params.data.sources}, masks=masks)
