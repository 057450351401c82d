"""What a model found in one photo."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from ioid import drawing
from ioid.coco import masks
from ioid.coco.categories import Category

if TYPE_CHECKING:
    import supervision


@dataclass(frozen=True, eq=False, repr=False)
class Instances:
    """Index it like an array, as in `found[found.is_ioi]`. Coordinates are pixels of the upright photo."""

    image_id: int
    file_name: str
    size: tuple[int, int]  # width, height
    photo: Callable[[], Image.Image]
    """Decodes the photo, so that a result holds no pixels."""
    rles: Sequence[masks.Rle]
    categories: Sequence[Category]
    scores: np.ndarray
    """How sure the extractor is of each instance."""
    interest: np.ndarray | None = None
    """The selector's score: that the instance is right and would be mentioned. None after co-segmentation."""
    threshold: float = 0.0

    def __len__(self) -> int:
        return len(self.rles)

    def __getitem__(self, index: Any) -> Self:
        chosen = np.atleast_1d(np.arange(len(self))[index])
        return replace(
            self,
            rles=[self.rles[i] for i in chosen],
            categories=[self.categories[i] for i in chosen],
            scores=self.scores[chosen],
            interest=None if self.interest is None else self.interest[chosen],
        )

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Instances of {self.file_name!r}: {self[self.is_ioi].names}, and {(~self.is_ioi).sum()} others>"

    @property
    def is_ioi(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.interest is None else self.interest >= self.threshold

    @property
    def names(self) -> list[str]:
        return [category.name for category in self.categories]

    @property
    def category_ids(self) -> np.ndarray:
        return np.array([category.id for category in self.categories], int)

    @property
    def is_thing(self) -> np.ndarray:
        return np.array([category.isthing for category in self.categories], bool)

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4) of x1, y1, x2, y2."""
        boxes = np.array([masks.bbox(rle) for rle in self.rles]).reshape(-1, 4)
        return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])

    @property
    def masks(self) -> np.ndarray:
        """(N, height, width) bool, decoded on each use."""
        return np.array([masks.decode(rle) for rle in self.rles], bool).reshape(-1, self.size[1], self.size[0])

    def plot(self) -> Image.Image:
        """The photo with the instances of interest in colour, and any others in outline."""
        values = self.scores if self.interest is None else self.interest
        labels = [f"{drawing.short_name(name)} {value:.2f}" for name, value in zip(self.names, values, strict=True)]
        return drawing.draw(self.photo(), self.rles, labels, self.is_ioi.tolist())

    def to_coco(self) -> list[dict[str, Any]]:
        """Entries of a COCO results list."""
        entries = [
            {
                "image_id": self.image_id,
                "file_name": self.file_name,
                "category_id": category.id,
                "bbox": masks.bbox(rle),
                "segmentation": dict(rle),
                "score": float(score),
            }
            for rle, category, score in zip(self.rles, self.categories, self.scores, strict=True)
        ]
        if self.interest is not None:
            for entry, interest, is_ioi in zip(entries, self.interest.tolist(), self.is_ioi.tolist(), strict=True):
                entry.update(interest=interest, is_ioi=is_ioi)
        return entries

    def to_supervision(self) -> "supervision.Detections":
        import supervision

        data: dict[str, Any] = {"class_name": np.array(self.names, str)}
        if self.interest is not None:
            data.update(interest=self.interest, is_ioi=self.is_ioi)
        return supervision.Detections(self.boxes, self.masks, self.scores, self.category_ids, data=data)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.plot().save(buffer, "PNG")
        return buffer.getvalue()


@dataclass(frozen=True)
class Failure:
    """A photo that could not be read."""

    file_name: str
    error: str
