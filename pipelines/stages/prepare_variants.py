"""One pass over the photos for all that the ablations swap in: the true instances, and other methods' interest maps."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from ioid import samples, storage
from ioid.describing import Describer
from ioid.experiments import maps
from ioid.experiments.variants import true_scene
from ioid.feature_cache import FeatureCache
from ioid.models import hub
from ioid.predictor import Predictor
from ioid.samples import Row
from ioid.saved import SavedModel
from ioid.scenes import SCENES
from pipelines import compute, dataset, passes
from pipelines.experiments.inputs import EXTRACTED, MAPS
from pipelines.experiments.params import AttentionParams
from pipelines.pixel_training import feature_cache
from pipelines.stage import Stage

BLOCK_ROWS = 64


def run(stage: Stage) -> None:
    examples, attention = dataset.read_examples(), stage.params.experiments.attention
    attention = attention and replace(attention, weights=hub.pin(attention.weights))
    work = partial(_variants, feature_cache(stage, SavedModel.read(EXTRACTED / "model").config), attention)
    with (
        compute.connect(stage.params.ray),
        storage.writing(stage.out / "true_scenes.parquet") as scenes_file,
        storage.writing(stage.out / "maps.parquet") as maps_file,
        pq.ParquetWriter(scenes_file, SCENES, compression="zstd") as scenes_writer,
        pq.ParquetWriter(maps_file, MAPS, compression="zstd") as maps_writer,
    ):
        compute.require_shared(dataset.locations(examples, stage.work))
        for block in passes.run(stage.params.ray, EXTRACTED / "model", work, examples, BLOCK_ROWS, "variants"):
            for writer in (scenes_writer, maps_writer):
                writer.write_table(block.select(writer.schema.names).cast(writer.schema))


def _variants(
    cache: FeatureCache | None, attention: AttentionParams | None, predictor: Predictor, block: pa.Table
) -> pa.Table:
    describer, vit = Describer(predictor, cache), attention and maps.load_vit(attention.weights, predictor.device)

    def describe(example: Row) -> Row:
        photo = samples.read_photo(example)
        return {
            **true_scene(example, predictor.cin, describer.features(example)),
            "saliency": maps.saliency_map(photo),
            "attention": attention and maps.attention_map(vit, photo, attention.long_side),
        }

    rows = predictor.map(lambda examples: [describe(example) for example in examples], block.to_pylist())
    return pa.Table.from_pylist(list(rows), pa.schema([*SCENES, *MAPS]))
