"""Finding a model: the starter, a folder, or a version in an MLflow registry."""

import os
import tempfile

import torch

from ioid import storage
from ioid.errors import InputError
from ioid.models import precision
from ioid.predictor import Predictor
from ioid.saved import STARTER, SavedModel


def load(
    model: storage.Location | None = None, *, device: str | torch.device | None = None, compile: bool = False
) -> Predictor:
    """The starter model, or that of a folder or `models:/` URI. `compile` is meant for long runs on a GPU."""
    if model is not None and os.fspath(model).startswith("models:/"):
        try:
            from ioid import registry
        except ModuleNotFoundError as error:
            raise InputError(f"{model}: needs the `registry` extra of ioid: {error}") from None
        with tempfile.TemporaryDirectory() as folder:
            return load(registry.download(os.fspath(model), folder), device=device, compile=compile)
    saved = SavedModel.read(STARTER if model is None else model)
    if saved.config.threshold is None:
        raise InputError(f"{model}: this model has no selector yet; use the output of train_selection")
    predictor = Predictor(saved.build(), precision.choose_device(device))
    if compile:
        predictor.cin.extractor.compile_backbone()
    return predictor
