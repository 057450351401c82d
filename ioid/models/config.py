"""The architecture of a model, as `params.yaml` and `model.json` give it. Reading it needs no torch."""

from dataclasses import dataclass
from typing import Literal

from ioid.coco.categories import Category
from ioid.errors import InputError
from ioid.images import InputSize

MAX_PROPOSALS = 150


@dataclass(frozen=True)
class RcnnConfig:
    backbone: str
    backbone_args: dict[str, int | list[int]]
    initial_weights: str | None
    width: int
    anchor: int
    regions: int
    mask_cells: int


@dataclass(frozen=True)
class DetrConfig:
    detector: str
    describer: str
    describer_scale: float
    width: int
    regions: int


@dataclass(frozen=True)
class PanopticConfig:
    weights: str


@dataclass(frozen=True)
class ExtractorConfig:
    size: InputSize
    rcnn: RcnnConfig | None
    detr: DetrConfig | None
    panoptic: PanopticConfig | None

    def __post_init__(self) -> None:
        if [self.rcnn, self.detr, self.panoptic].count(None) != 2:
            raise InputError("exactly one of rcnn, detr and panoptic must be set, and the others null")

    @property
    def frozen(self) -> bool:
        """Whether the backbone's features never change, so that they can be computed once."""
        return self.rcnn is None


@dataclass(frozen=True)
class InterestConfig:
    kind: Literal["attention", "light"]
    width: int
    cells: int
    """The side of the attention network's deepest maps. Its two shallowest have twice as many."""


@dataclass(frozen=True)
class FusionConfig:
    min_score: float
    max_proposals: int
    min_stuff_area: float
    stride: Literal[1, 2, 4]

    def __post_init__(self) -> None:
        if not (0 < self.min_score < 1 and 0 < self.min_stuff_area < 1 and 1 <= self.max_proposals <= MAX_PROPOSALS):
            raise InputError(f"min_score and min_stuff_area must be in (0, 1), and max_proposals 1 to {MAX_PROPOSALS}")


@dataclass(frozen=True)
class SelectorConfig:
    kind: Literal["ciedn", "set", "logistic", "rnn", "binary"]
    width: int


@dataclass(frozen=True)
class CinConfig:
    """Each training stage adds its part. A model can predict once it has them all."""

    categories: list[Category]
    extractor: ExtractorConfig
    interest: InterestConfig | None = None
    fusion: FusionConfig | None = None
    selector: SelectorConfig | None = None
    threshold: float | None = None
