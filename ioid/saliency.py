"""Saliency without learning: robust background detection (Zhu, Liang, Wei and Sun, CVPR 2014), with its settings."""

import numpy as np
from PIL import Image
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from skimage.segmentation import slic

LONG_SIDE = 200
SUPERPIXELS = 200
COLOUR_SIGMA = 10.0
SPACE_SIGMA = 0.25
SMOOTHING = 0.1
SAME_COLOUR = 3.0
"""Lab distances below this are noise, and would add up along a path over an even sky."""


def saliency(pixels: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 RGB to (H, W) float32 from 0 to 1. A photo of one colour gives zeros."""
    image = Image.fromarray(pixels)
    size = image.size
    image.thumbnail((LONG_SIDE, LONG_SIDE), Image.Resampling.BILINEAR)
    small = np.asarray(image)
    labels = slic(small, SUPERPIXELS, compactness=20, max_num_iter=5, start_label=0)
    places = np.moveaxis(np.indices(labels.shape), 0, -1) / labels.shape
    colours, centres = region_means(labels, rgb2lab(small)), region_means(labels, places)
    contrast = cdist(colours, colours)

    touching = np.zeros(contrast.shape, bool)
    touching[labels[1:], labels[:-1]] = touching[labels[:, 1:], labels[:, :-1]] = True
    touching |= touching.T
    border = np.unique(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    linked = touching.copy()
    linked[np.ix_(border, border)] = True

    # A region is background when much of it lies on the border, for its size (equations 3 to 7).
    steps = np.where(linked, np.maximum(contrast - SAME_COLOUR, 0), np.inf)
    together = _gaussian(shortest_path(csgraph_from_dense(steps, null_value=np.inf)), COLOUR_SIGMA)
    background = 1 - _gaussian(together[:, border].sum(1) / np.sqrt(together.sum(1)), 1.0)
    foreground = (contrast * _gaussian(cdist(centres, centres), SPACE_SIGMA)) @ background
    if np.ptp(foreground) < 1e-3:
        return np.zeros(pixels.shape[:2], np.float32)
    foreground = (foreground - foreground.min()) / np.ptp(foreground)

    # Least squares: 0 on background, 1 on foreground, and alike for neighbours that look alike (equation 9).
    ties = touching * (_gaussian(contrast, COLOUR_SIGMA) + SMOOTHING)
    values = np.linalg.solve(np.diag(ties.sum(1) + background + foreground) - ties, foreground)
    scaled = Image.fromarray((values / values.max()).astype(np.float32)[labels])
    return np.asarray(scaled.resize(size, Image.Resampling.BILINEAR)).clip(0, 1)


def region_means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The (regions, C) means of (H, W, C) values, where `labels` numbers the regions from 0."""
    sums = [np.bincount(labels.ravel(), channel.ravel()) for channel in np.moveaxis(values, -1, 0)]
    return np.stack(sums, 1) / np.bincount(labels.ravel())[:, None]


def _gaussian(distance: np.ndarray, sigma: float) -> np.ndarray:
    return np.exp(-(distance**2) / (2 * sigma**2))
