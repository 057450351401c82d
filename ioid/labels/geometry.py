"""Where segments lie in their images, and how near they are to each other."""

from dataclasses import dataclass

import numpy as np

from ioid import arrays
from ioid.coco.annotations import BOX
from ioid.coco.corpus import Corpus

_SPECK = 1e-6


@dataclass(frozen=True)
class Layout:
    """One value for each segment. Lengths are shares of the image's sides."""

    low: np.ndarray
    high: np.ndarray
    """(2, N): the corners of the boxes."""
    size: np.ndarray
    """The logarithm of the share of the image that it covers."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Layout":
        image = arrays.to_numpy(corpus.segments["image"])
        sides = np.stack([arrays.to_numpy(corpus.images[side])[image] for side in ("width", "height")]).astype(float)
        boxes = np.stack([arrays.to_numpy(corpus.segments[name]) for name in BOX])
        size = np.log((arrays.to_numpy(corpus.segments["area"]) / sides.prod(0)).clip(_SPECK))
        return cls(
            *(values.astype(np.float32) for values in (boxes[:2] / sides, (boxes[:2] + boxes[2:]) / sides, size))
        )

    @property
    def off_centre(self) -> np.ndarray:
        """From 0 in the middle to 1 at the left or right edge. Height counts half."""
        x, y = self.low + self.high - 1
        return np.hypot(x, y / 2)

    @property
    def cut_off(self) -> np.ndarray:
        """Whether it touches the left or right edge."""
        return (self.low[0] < 0.01) | (self.high[0] > 0.99)

    def nearness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For pairs of segments: 1 where one box lies in the other, a half where they touch, and 0 far apart."""
        shared, areas, squared_gap = np.ones(len(first), np.float32), np.ones((2, len(first)), np.float32), 0
        for low, high in zip(self.low, self.high, strict=True):
            overlap = np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])
            shared *= overlap.clip(0)
            squared_gap += overlap.clip(None, 0) ** 2
            areas *= (high - low)[first], (high - low)[second]
        return (np.exp(-10 * np.sqrt(squared_gap)) + shared / areas.min(0).clip(_SPECK)) / 2
