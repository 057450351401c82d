"""Scoring a COCO results file against an interest file."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from ioid import storage
from ioid.coco import masks
from ioid.coco.annotations import Annotations
from ioid.coco.interest import read_interest
from ioid.coco.records import Records
from ioid.errors import InputError
from ioid.evaluation.matching import Segments, assign, overlaps
from ioid.evaluation.metrics import Counts
from ioid.coco.categories import COCO_CATEGORIES, plain_name

THREADS = 4


class Results:
    """A COCO results list. An entry without `is_ioi` counts as selected, so that any segmenter's output can be scored."""

    def __init__(self, url: storage.Location) -> None:
        entries = storage.read_json(url)
        if not isinstance(entries, list):
            raise InputError(f"{url}: not a COCO results file, which is a list")
        self.records = Records(str(url), entries, lambda row: f"entry {row}")
        self.image_ids = self.records.column("image_id", pa.int64()).to_pylist()
        self.category_ids = self.records.column("category_id", pa.int32()).to_pylist()
        self.selected = np.array(self.records.column("is_ioi", pa.bool_(), required=False).fill_null(True).to_pylist(), bool)

    def segments(self, rows: Sequence[int], height: int, width: int) -> Segments:
        return Segments([_mask(self.records, row, height, width) for row in rows], [self.category_ids[r] for r in rows])


def count_files(truth_url: storage.Location, mask_folder: str | None, results_url: storage.Location) -> list[Counts]:
    """The counts of each image of the truth. Results for other images are ignored."""
    truth, results = read_interest(truth_url), Results(results_url)
    if truth.panoptic and not mask_folder:
        raise InputError(f"{truth_url} is a panoptic file, so --masks must give the folder of its PNGs")
    images, segments = truth.images.to_pylist(), truth.segments.select(["image", "id", "category_id", "is_ioi"]).to_pydict()
    found, wanted = defaultdict(list), defaultdict(list)
    for row in _judged_rows(truth, results):
        found[results.image_ids[row]].append(row)
    for row in np.flatnonzero(segments["is_ioi"]).tolist():
        wanted[segments["image"][row]].append(row)

    def count(index: int) -> Counts:
        image, true_rows = images[index], wanted.get(index, [])
        rows, size = found.get(image["image_id"], []), (image["height"], image["width"])
        if truth.panoptic and true_rows:
            url = storage.join(mask_folder or "", image["mask_name"] or f"{image['image_id']:012}.png")
            rles = _panoptic_masks(url, [segments["id"][row] for row in true_rows], size)
        else:
            rles = [_mask(truth.records, row, *size) for row in true_rows]
        iou = overlaps(results.segments(rows, *size), Segments(rles, [segments["category_id"][r] for r in true_rows]))
        selected = results.selected[rows]
        return Counts(int(selected.sum()), _matched(iou[selected]), len(true_rows), _matched(iou))

    with ThreadPoolExecutor(THREADS) as pool:
        return list(tqdm(pool.map(count, range(len(images))), total=len(images), unit="image", delay=2))


def _judged_rows(truth: Annotations, results: Results) -> list[int]:
    """The results that the truth can judge: an instances file says nothing of stuff."""
    ids = set(truth.images["image_id"].to_pylist())
    if results.image_ids and ids.isdisjoint(results.image_ids):
        raise InputError(f"{results.records.url}: none of its image ids is in {truth.url}")
    declared, coco = {c.id: c.name for c in truth.categories}, {c.id: c for c in COCO_CATEGORIES}
    # COCO's own ids may go undeclared only in a file whose ids mean what COCO's do.
    same_ids = all(id in coco and plain_name(name) == plain_name(coco[id].name) for id, name in declared.items())
    known = declared.keys() | (coco.keys() if same_ids else set())
    results.records.refuse(~np.isin(results.category_ids, list(known)), "category_id", f"is not a category of {truth.url}")
    unjudged = set() if truth.panoptic else {id for id in known - declared.keys() if not coco[id].isthing}
    return [row for row, id in enumerate(results.category_ids) if id not in unjudged]


def _panoptic_masks(url: str, ids: list[int], size: tuple[int, int]) -> list[masks.Rle]:
    id_map = masks.read_panoptic(url)
    if id_map.shape != size:
        raise InputError(f"{url}: it has size {id_map.shape[::-1]}, but its image has {size[::-1]}")
    rles = masks.encode_segments(id_map, ids)
    if absent := [id for id, rle in zip(ids, rles, strict=True) if not masks.area(rle)]:
        raise InputError(f"{url}: it has no pixel of segment {absent[0]}, which its JSON lists")
    return rles


def _mask(records: Records, row: int, height: int, width: int) -> masks.Rle:
    try:
        return masks.to_rle(records.entries[row].get("segmentation"), height, width)
    except InputError as error:
        raise records.error(row, str(error)) from None


def _matched(iou: np.ndarray) -> int:
    return int((assign(iou) >= 0).sum())
