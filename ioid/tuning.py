"""What is chosen on validation once a selector is trained: its calibration and its threshold."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ioid import scenes
from ioid.errors import InputError
from ioid.evaluation.assessment import Assessment
from ioid.evaluation.outcomes import best_threshold
from ioid.models.cin import load_weights, own_weights
from ioid.models.selection import Selector, build_selector
from ioid.samples import Row
from ioid.saved import SavedModel


def descriptor_length(row: Row) -> int:
    return scenes.read_scene(row["scene"])[0].descriptors.shape[1]


def load_selector(model: SavedModel, descriptor: int) -> Selector:
    """The selector alone, which spares loading the backbone."""
    assert model.config.selector
    selector = build_selector(model.config.selector, model.config.categories, descriptor)
    load_weights(_named(selector), {name: t for name, t in model.weights.items() if name.startswith("selector.")})
    return selector


def tune(model: SavedModel, validation: Sequence[Row], *, calibrate: bool, stuff_only: Collection[str]) -> SavedModel:
    """`validation` holds labelled rows of the scenes table. The things of the sources `stuff_only` are left out."""
    categories = model.config.categories
    outcomes = [scenes.outcome(row, categories, stuff_only) for row in validation]
    if not any(len(outcome.matches) for outcome in outcomes):
        raise InputError("the validation split has no instance of interest, so no threshold can be chosen")
    selector = load_selector(model, descriptor_length(validation[0]))
    if calibrate:
        judged = np.concatenate([outcome.judged for outcome in outcomes])
        columns = (
            list(scenes.score(selector, validation)),
            [scenes.read_scene(row["scene"])[0].classes.numpy() for row in validation],
            [outcome.hits for outcome in outcomes],
        )
        selector.calibrate(*(torch.from_numpy(np.concatenate(column)[judged]).float() for column in columns))
    threshold = best_threshold(outcomes, list(scenes.score(selector, validation)))
    return SavedModel(replace(model.config, threshold=threshold), model.weights | own_weights(_named(selector)))


def assess(model: SavedModel, rows: Sequence[Row], stuff_only: Collection[str] = ()) -> Assessment:
    """A tuned model on labelled rows of the scenes table."""
    assert model.config.threshold is not None
    interest = list(scenes.score(load_selector(model, descriptor_length(rows[0])), rows))
    return Assessment(rows, interest, model.config.threshold, model.config.categories, stuff_only)


def _named(selector: Selector) -> nn.Module:
    return nn.ModuleDict({"selector": selector})
