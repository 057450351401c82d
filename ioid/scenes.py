"""The table that extraction hands to selection and evaluation: each image's instances, set against its truth."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.torch
import torch

from ioid import samples, tables
from ioid.coco import masks
from ioid.coco.categories import Category
from ioid.coco.upscale import upscale
from ioid.evaluation.matching import MIN_IOU, Segments, overlaps
from ioid.evaluation.outcomes import Outcome, compare
from ioid.models.selection import Selector
from ioid.models.structures import Scene, SceneLabels
from ioid.samples import Row

STAND_IN_IOU = 0.25
"""A poor mask that overlaps a true segment this much still shows whether such a segment gets mentioned."""
SCORING_BATCH = 64

INSTANCE = pa.struct([("category_id", pa.int32()), ("score", pa.float32()), ("counts", pa.string())])
WANTED = pa.struct([("category_id", pa.int32()), ("area", pa.int64()), ("match", pa.int32()), ("fault", pa.string())])
SCENES = tables.declare(
    "scenes",
    1,
    [
        ("source", pa.string()),
        ("image_id", pa.int64()),
        ("split", pa.string()),
        ("labelled", pa.bool_()),
        ("has_stuff", pa.bool_()),
        ("instances", pa.list_(INSTANCE)),  # `counts` is the RLE at the photo's size
        ("wanted", pa.list_(WANTED)),  # the true instances of interest
        ("scene", pa.large_binary()),  # safetensors of a Scene, and of its SceneLabels as "labels.*"
    ],
)


def scene_row(example: Row, id_map: np.ndarray, scene: Scene, index: int, categories: Sequence[Category]) -> Row:
    """The row for image `index` of a batch, whose fine `id_map` is given."""
    size = (example["width"], example["height"])
    slots = scene.valid[index].nonzero()[:, 0].tolist()
    rles = {slot: upscale(id_map, slot + 1, size) for slot in slots}
    vanished = torch.tensor([slot for slot, rle in rles.items() if not masks.area(rle)], dtype=torch.long)
    item = replace(scene, areas=scene.areas.index_fill(1, vanished, 0)).item(index)
    kinds = [categories[number] for number in item.classes.tolist()]
    found = Segments([rle for rle in rles.values() if masks.area(rle)], [kind.id for kind in kinds])
    truth = true_segments(example)
    labels = _labels(example, found, truth, np.array([kind.isthing for kind in kinds], bool))
    return {
        **{name: example[name] for name in ("source", "image_id", "split", "labelled")},
        "has_stuff": samples.has_stuff(example),
        "instances": [
            {"category_id": category_id, "score": score, "counts": rle["counts"]}
            for rle, category_id, score in zip(*found, item.scores.tolist(), strict=True)
        ],
        "wanted": compare(found, truth.where([bool(segment["is_ioi"]) for segment in example["segments"]])),
        "scene": write_scene(item, labels),
    }


def true_segments(example: Row) -> Segments:
    return Segments(samples.segment_masks(example), [segment["category_id"] for segment in example["segments"]])


def write_scene(scene: Scene, labels: SceneLabels) -> bytes:
    return safetensors.torch.save({name: t.contiguous() for name, t in (scene.pack() | labels.pack("labels.")).items()})


def read_scene(data: bytes) -> tuple[Scene, SceneLabels]:
    tensors = safetensors.torch.load(data)
    return Scene.unpack(tensors), SceneLabels.unpack(tensors, "labels.")


def for_training(table: pa.Table) -> pa.Table:
    """The rows and columns that a selector trains on."""
    return table.filter(pc.list_value_length(table["instances"]).cast("bool")).select(["split", "scene"])


def scored_categories(row: Row, categories: Sequence[Category], stuff_only: Collection[str]) -> set[int]:
    """Stuff is scored where the source has it, and things except in the sources `stuff_only`."""
    kinds = {True: row["source"] not in stuff_only, False: row["has_stuff"]}
    return {category.id for category in categories if kinds[category.isthing]}


def outcome(row: Row, categories: Sequence[Category], stuff_only: Collection[str] = ()) -> Outcome:
    scored = scored_categories(row, categories, stuff_only)
    judged = np.array([instance["category_id"] in scored for instance in row["instances"]], bool)
    return Outcome(judged, np.array([item["match"] for item in row["wanted"] if item["category_id"] in scored], int))


@torch.no_grad()
def score(selector: Selector, rows: Sequence[Row]) -> Iterator[np.ndarray]:
    """The interest of each instance of each row."""
    for start in range(0, len(rows), SCORING_BATCH):
        batch = [read_scene(row["scene"])[0] for row in rows[start : start + SCORING_BATCH]]
        for scene, values in zip(batch, selector.eval()(Scene.stack(batch)), strict=True):
            yield values[: len(scene.classes)].double().numpy()


def _labels(example: Row, found: Segments, truth: Segments, is_thing: np.ndarray) -> SceneLabels:
    segments, iou = example["segments"], overlaps(found, truth)
    if not samples.has_stuff(example):
        # A polygon of a table takes in what stands on it, where our instances never overlap. Either reading is right.
        visible = masks.encode_segments(samples.segment_map(example), range(1, len(segments) + 1))
        iou = np.maximum(iou, overlaps(found, truth._replace(rles=visible)))
    mentions = {mention["category_id"]: mention["interest"] for mention in example["stuff_mentions"]}
    values: list[list[Any]] = []
    for category_id, thing, row in zip(found.category_ids, is_thing, iou, strict=True):
        best = row.max(initial=0)
        if not thing and not samples.has_stuff(example):
            values.append([np.nan, category_id in mentions, mentions.get(category_id, 0)])
        elif best > STAND_IN_IOU:
            values.append([best > MIN_IOU, segments[row.argmax()]["is_ioi"], segments[row.argmax()]["interest"]])
        else:
            values.append([0, np.nan, np.nan])
    table = torch.from_numpy(np.array(values, np.float32).reshape(-1, 3))
    if not example["labelled"]:
        table[:, 1:] = torch.nan
    return SceneLabels(*table.unbind(1))
