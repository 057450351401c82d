"""IOI selection (section 4.4): a score for each instance of a scene."""

from collections.abc import Sequence

from ioid.coco.categories import Category
from ioid.models.config import SelectorConfig
from ioid.models.selection.base import Selector
from ioid.models.selection.baselines import Binary, Logistic, Recurrent
from ioid.models.selection.ciedn import Ciedn
from ioid.models.selection.set_attention import SetSelector

KINDS: dict[str, type[Selector]] = {
    "binary": Binary,
    "ciedn": Ciedn,
    "logistic": Logistic,
    "rnn": Recurrent,
    "set": SetSelector,
}


def build_selector(config: SelectorConfig, categories: Sequence[Category], descriptor: int) -> Selector:
    """`descriptor` is the length of a scene's descriptors."""
    return KINDS[config.kind](categories, config.width, descriptor)
