"""Where segments lie in their images, and how near they are to each other."""

import numpy as np

from ioid import arrays
from ioid.coco.annotations import BOX
from ioid.coco.corpus import Corpus

_SPECK = 1e-6


class Layout:
    """One value for each segment. Lengths are shares of the image's sides."""

    def __init__(self, corpus: Corpus) -> None:
        image = arrays.to_numpy(corpus.segments["image"])
        sides = np.stack([arrays.to_numpy(corpus.images[side])[image] for side in ("width", "height")]).astype(float)
        corner, extent = np.stack([arrays.to_numpy(corpus.segments[name]) for name in BOX]).reshape(2, 2, -1) / sides
        self.x, self.y = (corner + extent / 2).astype(np.float32)
        self.side = np.sqrt(extent.prod(0).clip(_SPECK)).astype(np.float32)
        self.size = np.log((arrays.to_numpy(corpus.segments["area"]) / sides.prod(0)).clip(_SPECK)).astype(np.float32)
        # From 0 in the middle to 1 at the left or right edge. Height counts half.
        self.off_centre = np.hypot(2 * self.x - 1, self.y - 0.5)

    def nearness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For pairs of segments: 1 with one centre, about 0.4 where they touch, and 0 far apart."""
        distance = np.hypot(self.x[first] - self.x[second], self.y[first] - self.y[second])
        return np.exp(-2 * distance / (self.side[first] + self.side[second]))
