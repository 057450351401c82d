"""What the two stages that train on photos share: the examples, the feature cache, and the saved model."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import torch

from ioid import storage
from ioid.describing import Describer
from ioid.feature_cache import FeatureCache
from ioid.models.cin import Cin, own_weights
from ioid.models.config import CinConfig
from ioid.predictor import Predictor
from ioid.saved import SavedModel
from ioid.training.recipe import Plan, Recipe
from ioid.training.tasks import Task
from pipelines import compute, dataset, feed, passes, training
from pipelines.stage import Stage

BLOCK_ROWS = 64


def feature_cache(stage: Stage, config: CinConfig) -> FeatureCache | None:
    if not (stage.params.ray.cache_features and config.extractor.frozen):
        return None
    return FeatureCache.under(storage.absolute(stage.params.ray.storage), config.extractor)


def train_on_photos(
    stage: Stage, config: CinConfig, make_task: Callable[[torch.device], Task], recipe: Recipe, examples: pa.Table
) -> SavedModel:
    plan, cache = training.make_plan(recipe, examples), feature_cache(stage, config)
    with compute.connect(stage.params.ray):
        compute.require_shared(dataset.locations(examples, stage.work))
        if cache:
            _fill(stage, config, cache, plan, examples)
        loader = feed.PixelLoader(config.extractor.size, config.categories, cache)
        return SavedModel(config, training.train(stage, make_task, plan, examples, loader))


def _fill(stage: Stage, config: CinConfig, cache: FeatureCache, plan: Plan, examples: pa.Table) -> None:
    rows, views = zip(*sorted(set(plan.draws())), strict=True)
    table = examples.select(["image_id", "image_url", "width", "height"]).take(list(rows))
    encoder = CinConfig(config.categories, config.extractor)
    with tempfile.TemporaryDirectory() as folder:
        SavedModel(encoder, own_weights(Cin(encoder))).write(folder)
        work = partial(_fill_block, cache)
        blocks = passes.run(
            stage.params.ray, Path(folder), work, table.append_column("view", [views]), BLOCK_ROWS, "features"
        )
        stage.run.log_metrics({"features_computed": sum(sum(block["computed"].to_pylist()) for block in blocks)})


def _fill_block(cache: FeatureCache, predictor: Predictor, block: pa.Table) -> pa.Table:
    return pa.Table.from_pylist(list(predictor.map(Describer(predictor, cache).fill_cache, block.to_pylist())))
