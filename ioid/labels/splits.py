"""Assigning images to splits, and gathering each image's labels into an example."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays
from ioid.coco.corpus import Corpus
from ioid.coco.examples import EXAMPLES, MENTION, SEGMENT
from ioid.coco.sources import SPLITS, Source
from ioid.errors import InputError


def stable_hash(image_ids: list[int]) -> np.ndarray:
    """A number in [0, 1) for each id, the same on every machine and whatever other images there are."""
    digests = b"".join(hashlib.sha256(b"%d" % id).digest()[:4] for id in image_ids)
    return np.frombuffer(digests, ">u4") / 2**32


def assign_splits(images: pa.Table, labelled: np.ndarray, sources: Mapping[str, Source]) -> pa.Array:
    """Each image's split. It is null for one that is left over, where a source gives numbers of images."""
    place = np.zeros(len(images), np.int64)
    draws = stable_hash(images["image_id"].to_pylist())
    # Test comes first, so that moving the line between train and validation never moves a test image.
    order = SPLITS[::-1]
    for name, source in sources.items():
        rows = np.flatnonzero(arrays.to_numpy(pc.equal(images["source"], name)))
        sizes = source.split if isinstance(source.split, dict) else {source.split: 1.0}
        bounds = np.cumsum([sizes.get(split, 0) for split in order])
        if not source.counted:
            place[rows] = np.searchsorted(bounds / bounds[-1], draws[rows], "right")
            continue
        place[rows], rows = len(order), rows[labelled[rows]]
        if len(rows) < bounds[-1]:
            raise InputError(
                f"data.sources.{name}.split asks for {bounds[-1]:,.0f} images, but {len(rows):,} are labelled: "
                "ask for fewer, or raise filter.max_unmatched"
            )
        place[rows[np.argsort(draws[rows], kind="stable")]] = np.searchsorted(bounds, np.arange(len(rows)), "right")
    return pa.array([*order, None]).take(place)


def build_examples(
    corpus: Corpus, labels: pa.Table, labelled: np.ndarray, stuff: arrays.Column, splits: pa.Array
) -> pa.Table:
    """`EXAMPLES`, from `SEGMENT_LABELS` and each caption's list of stuff categories."""
    total = len(corpus.images)
    owner = arrays.to_numpy(corpus.segments["image"])
    order = np.argsort(owner, kind="stable")
    boxes = np.stack([arrays.to_numpy(corpus.segments[name]) for name in ("x", "y", "width", "height")], 1)[order]
    columns = {name: table[name] for table in (corpus.segments, labels) for name in table.column_names}
    fields = [
        pa.FixedSizeListArray.from_arrays(boxes.ravel(), 4)
        if f.name == "bbox"
        else columns[f.name].take(order).combine_chunks()
        for f in SEGMENT
    ]
    segments = pa.StructArray.from_arrays(
        [c.cast(f.type) for c, f in zip(fields, SEGMENT, strict=True)], fields=list(SEGMENT)
    )

    image = arrays.to_numpy(corpus.captions["image"])
    by_image = np.argsort(image, kind="stable")
    mentions = pa.table({"image": image[arrays.to_numpy(pc.list_parent_indices(stuff))], "id": pc.list_flatten(stuff)})
    counts = (
        mentions.group_by(["image", "id"])
        .aggregate([([], "count_all")])
        .sort_by([("image", "ascending"), ("id", "ascending")])
    )
    mentioned = arrays.to_numpy(counts["image"])
    shares = arrays.to_numpy(counts["count_all"]) / np.bincount(image, minlength=total)[mentioned]
    entries = pa.StructArray.from_arrays(
        [counts["id"].combine_chunks(), pa.array(shares, pa.float32())], fields=list(MENTION)
    )

    added = {
        "split": splits,
        "labelled": labelled,
        "captions": arrays.nest(corpus.captions["text"].take(by_image), image[by_image], total),
        "segments": arrays.nest(segments, owner[order], total),
        "stuff_mentions": arrays.nest(entries, mentioned, total),
    }
    examples = pa.table({name: added[name] if name in added else corpus.images[name] for name in EXAMPLES.names})
    return (examples.filter(splits.is_valid()) if splits.null_count else examples).cast(EXAMPLES)
