"""Masks that another program made, as a COCO results list: its answers, or its proposals."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

import pyarrow as pa

from ioid import storage
from ioid.coco import masks
from ioid.coco.records import Records
from ioid.coseg.metrics import Scored
from ioid.errors import InputError
from ioid.sources import Photo


class ResultsFile:
    """An entry belongs to the photo with its `file_name`, or, if it has none, with its `image_id`."""

    def __init__(self, url: storage.Location) -> None:
        entries = storage.read_json(url)
        if not isinstance(entries, list):
            raise InputError(f"{url}: not a COCO results file, which is a list")
        self.records = records = Records(str(url), entries, lambda row: f"entry {row}")
        self.scores = records.column("score", pa.float64(), required=False).fill_null(1).to_pylist()
        self.boxes = records.column("bbox", pa.list_(pa.float64()), required=False).to_pylist()
        names = records.column("file_name", pa.string(), required=False).to_pylist()
        self.rows: dict[str | int, list[int]] = defaultdict(list)
        for row, id in enumerate(records.column("image_id", pa.int64(), required=not all(names)).to_pylist()):
            self.rows[names[row] or id].append(row)

    def require_any(self, photos: Iterable[Photo]) -> Self:
        """Refuse a file that is about other photos."""
        if self.rows and not any(photo.file_name in self.rows or photo.image_id in self.rows for photo in photos):
            raise InputError(f"{self.records.url}: none of its entries has the file_name or image_id of a photo")
        return self

    def of(self, file_name: str, image_id: int, size: tuple[int, int]) -> Scored:
        """Best first. `size` is the photo's width and height."""
        rows = [*self.rows.get(file_name, []), *self.rows.get(image_id, [])]
        return sorted(((self._mask(row, size), self.scores[row]) for row in rows), key=lambda entry: -entry[1])

    def _mask(self, row: int, size: tuple[int, int]) -> masks.Rle:
        """A box without a mask stands for its rectangle."""
        segmentation = self.records.entries[row].get("segmentation")
        if not segmentation and len(self.boxes[row] or ()) == 4:
            return rectangle(self.boxes[row], size)
        try:
            return masks.to_rle(segmentation, size[1], size[0])
        except InputError as error:
            raise self.records.error(row, str(error)) from None


def rectangle(box: Iterable[float], size: tuple[int, int]) -> masks.Rle:
    x, y, w, h = box
    return masks.to_rle([[x, y, x + w, y, x + w, y + h, x, y + h]], size[1], size[0])
