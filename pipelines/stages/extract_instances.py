"""Extract the instances and the interest map of every image once, for all selectors to train and be scored on."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from ioid import storage
from ioid.describing import Describer
from ioid.feature_cache import FeatureCache
from ioid.predictor import Predictor
from ioid.saved import SavedModel
from ioid.scenes import SCENES
from pipelines import compute, dataset, passes
from pipelines.pixel_training import feature_cache
from pipelines.stage import Stage

BLOCK_ROWS = 256


def run(stage: Stage) -> None:
    base, examples = SavedModel.read("outputs/train_interest/model"), dataset.read_examples()
    config = replace(base.config, fusion=stage.params.fusion)
    replace(base, config=config).write(stage.out / "model")
    work, instances = partial(_scenes, feature_cache(stage, config)), 0
    with compute.connect(stage.params.ray), storage.writing(stage.out / "scenes.parquet") as file:
        compute.require_shared(dataset.locations(examples, stage.work))
        with pq.ParquetWriter(file, SCENES, compression="zstd") as writer:
            for block in passes.run(stage.params.ray, stage.out / "model", work, examples, BLOCK_ROWS, "instances"):
                writer.write_table(block.cast(SCENES))
                instances += len(block["instances"].combine_chunks().flatten())
    stage.report({"images": len(examples), "instances_per_image": instances / len(examples)})


def _scenes(cache: FeatureCache | None, predictor: Predictor, block: pa.Table) -> pa.Table:
    return pa.Table.from_pylist(list(predictor.map(Describer(predictor, cache).scenes, block.to_pylist())), SCENES)
