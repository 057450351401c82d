"""Split the images, and write the examples that training reads, the interest files and the dataset card."""

import pyarrow.compute as pc

from ioid import arrays, storage, tables
from ioid.coco.examples import EXAMPLES
from ioid.errors import InputError
from ioid.labels.card import describe
from ioid.labels.export import export_interest
from ioid.labels.schemas import CAPTION_MATCHES, IMAGE_LABELS, SEGMENT_LABELS
from ioid.labels.splits import assign_splits, build_examples
from pipelines.data import read_corpus
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    corpus = read_corpus(stage, masks=True)
    labels = tables.read_table("outputs/resolve/segments.parquet", SEGMENT_LABELS)
    images = tables.read_table("outputs/resolve/images.parquet", IMAGE_LABELS)
    labelled, discarded = arrays.to_numpy(images["labelled"]), arrays.to_numpy(images["discarded"])
    stuff = tables.read_table("outputs/match_candidates/captions.parquet", CAPTION_MATCHES)["stuff"]
    if not labelled.any():
        raise InputError(
            "no image is labelled: none has a caption that passes filter.max_unmatched. "
            "outputs/match_candidates/unmatched.csv lists the nouns without a candidate"
        )
    splits = pc.if_else(discarded, None, assign_splits(corpus.images, labelled, stage.params.data.sources))
    examples = build_examples(corpus, labels, labelled, stuff, splits)
    tables.write_table(stage.out / "examples.parquet", examples, EXAMPLES)
    storage.write_json(stage.out / "categories.json", [c._asdict() for c in corpus.categories], indent=True)
    export_interest(examples, corpus.categories, stage.out / "interest")
    card = describe(examples, corpus.categories)
    storage.write_json(stage.out / "plots/categories.json", card.categories, indent=True)
    storage.write_json(stage.out / "plots/per_image.json", card.per_image, indent=True)
    stage.report(card.metrics | {"discarded_images": int(discarded.sum())})
