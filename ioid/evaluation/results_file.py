"""Reading a COCO results list, and finding the image that each of its entries is about."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ioid import sources, storage
from ioid.coco import masks, runs
from ioid.coco.records import Records
from ioid.errors import InputError
from ioid.evaluation.matching import Segments

CHECKED_TOGETHER = 128


class Results:
    """An entry without `is_ioi` counts as selected, so that any segmenter's output can be scored."""

    def __init__(self, url: storage.Location) -> None:
        entries = storage.read_json(url)
        if not isinstance(entries, list):
            raise InputError(f"{url}: not a COCO results file, which is a list")
        self.records = Records(str(url), entries, lambda row: f"entry {row}")
        self.image_ids = self.records.column("image_id", pa.int64()).to_pylist()
        self.file_names = self.records.column("file_name", pa.string(), required=False).to_pylist()
        self.category_ids = self.records.column("category_id", pa.int32()).to_pylist()
        stated = self.records.column("is_ioi", pa.bool_(), required=False)
        self.selected = stated.fill_null(True).to_numpy(zero_copy_only=False)
        self._checked = _sound_rles(self.records.values("segmentation"))

    def require_categories(self, known: Collection[int], truth: str) -> None:
        self.records.refuse(~np.isin(self.category_ids, list(known)), "category_id", f"is not a category of {truth}")

    def by_image(self, images: Sequence[Mapping[str, Any]], truth: str) -> list[list[int]]:
        """The entries of each of `images`, which have an image_id and a file_name. Those of other images are left out.

        `ioid predict` makes an id from a photo's name, and the truth may number its photos in another way. Such an
        entry goes to the image of that name, if there is one.
        """
        places: dict[tuple[str, int | str], list[int]] = defaultdict(list)
        for place, image in enumerate(images):
            name = image["file_name"] or ""
            for key in (("id", image["image_id"]), ("path", name), ("name", posixpath.basename(name))):
                places[key].append(place)
        groups = defaultdict(list)
        for row, pair in enumerate(zip(self.image_ids, self.file_names, strict=True)):
            groups[pair].append(row)
        found: list[list[int]] = [[] for _ in images]
        for (image_id, name), rows in groups.items():
            named = name and sources.is_id_of_name(image_id, name)
            owners = named and (places["path", name] or places["name", posixpath.basename(name)])
            owners = owners or places["id", image_id]
            if len(owners) > 1:
                raise self.records.error(rows[0], f"{truth} has {len(owners)} images that it could be about")
            if owners:
                found[owners[0]] += rows
        if self.image_ids and not any(found):
            raise InputError(f"{self.records.url}: none of its images is in {truth}")
        return found

    def segments(self, rows: Sequence[int], height: int, width: int) -> Segments:
        rles = [
            rle
            if (rle := self._checked.get(row)) and rle["size"] == [height, width]
            else read_mask(self.records, row, height, width)
            for row in rows
        ]
        return Segments(rles, [self.category_ids[row] for row in rows])


def read_mask(records: Records, row: int, height: int, width: int) -> masks.Rle:
    try:
        return masks.to_rle(records.entries[row].get("segmentation"), height, width)
    except InputError as error:
        raise records.error(row, str(error)) from None


def _sound_rles(segmentations: Sequence[Any]) -> dict[int, masks.Rle]:
    """Compressed RLEs that pass in bulk, by row. `read_mask` takes the others one by one, and names any fault."""
    rows = [row for row, segmentation in enumerate(segmentations) if _is_compressed(segmentation)]
    sound: dict[int, masks.Rle] = {}
    for start in range(0, len(rows), CHECKED_TOGETHER):
        rles = {row: segmentations[row] for row in rows[start : start + CHECKED_TOGETHER]}
        if runs.covers([rle["counts"] for rle in rles.values()], [math.prod(rle["size"]) for rle in rles.values()]):
            sound |= rles
    return sound


def _is_compressed(segmentation: Any) -> bool:
    size = isinstance(segmentation, dict) and isinstance(segmentation.get("counts"), str) and segmentation.get("size")
    return isinstance(size, list) and len(size) == 2 and type(size[0]) is type(size[1]) is int
