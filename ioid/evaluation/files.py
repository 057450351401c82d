"""Scoring a COCO results file against an interest file."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tqdm import tqdm

from ioid import storage
from ioid.coco import masks
from ioid.coco.annotations import Annotations
from ioid.coco.categories import COCO_CATEGORIES, plain_name
from ioid.coco.interest import read_interest
from ioid.errors import InputError
from ioid.evaluation.matching import Segments, assign_selected, overlaps
from ioid.evaluation.metrics import Counts
from ioid.evaluation.results_file import Results, read_mask

READERS = 8


def count_files(truth_url: storage.Location, mask_folder: str | None, results_url: storage.Location) -> list[Counts]:
    """The counts of each image of the truth. Results for other images are ignored."""
    truth, results = read_interest(truth_url), Results(results_url)
    if truth.panoptic and not mask_folder:
        raise InputError(f"{truth_url} is a panoptic file, so --masks must give the folder of its PNGs")
    if not len(truth.images):
        raise InputError(f"{truth_url}: it has no image")
    images = truth.images.to_pylist()
    segments = truth.segments.select(["image", "id", "category_id", "is_ioi"]).to_pydict()
    judged, found, wanted = _judged(truth, results), results.by_image(images, truth.url), defaultdict(list)
    for row in np.flatnonzero(segments["is_ioi"]).tolist():
        wanted[segments["image"][row]].append(row)

    def count(index: int) -> Counts:
        image, true_rows = images[index], wanted.get(index, [])
        rows = [row for row in found[index] if results.category_ids[row] in judged]
        size = (image["height"], image["width"])
        if truth.panoptic and true_rows:
            url = storage.join(mask_folder or "", image["mask_name"] or f"{image['image_id']:012}.png")
            rles = _panoptic_masks(url, [segments["id"][row] for row in true_rows], size)
        else:
            rles = [read_mask(truth.records, row, *size) for row in true_rows]
        iou = overlaps(results.segments(rows, *size), Segments(rles, [segments["category_id"][r] for r in true_rows]))
        matches, extracted = assign_selected(iou, selected := results.selected[rows])
        return Counts(int(selected.sum()), int((matches >= 0).sum()), len(true_rows), int(extracted.sum()))

    with ThreadPoolExecutor(READERS) as pool:
        # Threads hide the latency of a bucket. On a disk they would only contend.
        apply = map if storage.is_local(mask_folder or ".") else pool.map
        return list(tqdm(apply(count, range(len(images))), total=len(images), unit="image", delay=2, mininterval=1))


def _judged(truth: Annotations, results: Results) -> set[int]:
    """The categories that the truth can judge: an instances file that annotates no stuff says nothing of it."""
    known, coco = {c.id: c for c in truth.categories}, {c.id: c for c in COCO_CATEGORIES}
    # COCO's own ids may go undeclared only in a file whose ids mean what COCO's do.
    if all(id in coco and plain_name(c.name) == plain_name(coco[id].name) for id, c in known.items()):
        known = coco | known
    results.require_categories(known, truth.url)
    has_stuff = truth.panoptic or not all(
        known[id].isthing for id in truth.segments["category_id"].unique().to_pylist()
    )
    return {id for id, category in known.items() if category.isthing or has_stuff}


def _panoptic_masks(url: str, ids: list[int], size: tuple[int, int]) -> list[masks.Rle]:
    id_map = masks.read_panoptic(url)
    if id_map.shape != size:
        raise InputError(f"{url}: it has size {id_map.shape[::-1]}, but its image has {size[::-1]}")
    rles = masks.encode_segments(id_map, ids)
    empty = masks.from_runs([id_map.size], *size)
    if absent := [id for id, rle in zip(ids, rles, strict=True) if rle == empty]:
        raise InputError(f"{url}: it has no pixel of segment {absent[0]}, which its JSON lists")
    return rles
