"""Object proposals for DeepCO3: multi-scale hierarchical grouping with Higra, or files made elsewhere."""

import io
import posixpath
from collections.abc import Iterator

import higra as hg
import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from skimage.color import rgb2lab
from skimage.segmentation import slic

from ioid import images, storage
from ioid.coco import masks
from ioid.coco.masks import Rle
from ioid.errors import InputError
from ioid.saliency import region_means

LONG_SIDE = 400
SUPERPIXELS = 700
SCALES = (1.0, 2.0, 4.0)
"""The blurs, in pixels, at which colour edges are measured."""
REGIONS = 60
"""Each hierarchy gives its regions from the whole photo down to this many."""
PAIRED = (6, 12, 24)
"""Where a hierarchy has this many regions, each two that touch are a proposal too."""


def hierarchical(photo: Image.Image) -> list[Rle]:
    """Regions of several hierarchies over superpixels, and unions of two, at a long side of `LONG_SIDE`."""
    width, height = (max(16, round(side * LONG_SIDE / max(photo.size))) for side in photo.size)
    pixels = images.resize(photo, (width, height))
    labels, lab = slic(pixels, SUPERPIXELS, compactness=12, max_num_iter=5, start_label=0), rgb2lab(pixels)
    graph = hg.make_region_adjacency_graph_from_labelisation(hg.get_4_adjacency_graph(labels.shape), labels)
    labels = graph.vertex_map.reshape(labels.shape)
    members = [row for tree in _hierarchies(graph, labels, lab) for row in _regions(tree, *graph.edge_list())]
    columns = np.asfortranarray(labels)
    return [masks.encode(row[columns]) for row in np.unique(members, axis=0)]


def read_mcg(folder: storage.Location, file_name: str) -> list[Rle]:
    """The proposals in a photo's `.mat` file, as MCG and COB write it: `superpixels`, and the `labels` of each."""
    url = storage.join(folder, f"{posixpath.splitext(file_name)[0]}.mat")
    data = storage.read_bytes(url)
    try:
        saved = loadmat(io.BytesIO(data))
        return [masks.encode(np.isin(saved["superpixels"], labels)) for labels in saved["labels"].ravel()]
    except (KeyError, MatReadError, NotImplementedError, OSError, ValueError) as error:
        raise InputError(f"{url}: not a MATLAB file (v7 or older) with `superpixels` and `labels`: {error}") from None


def _hierarchies(graph: hg.UndirectedGraph, labels: np.ndarray, lab: np.ndarray) -> Iterator[hg.Tree]:
    areas = np.bincount(labels.ravel()).astype(float)
    lengths = hg.attribute_edge_length(graph)
    places = region_means(labels, np.moveaxis(np.indices(labels.shape), 0, -1)) / max(labels.shape)
    for scale in SCALES:
        smooth = ndimage.gaussian_filter(lab * (0.5, 1, 1), (scale, scale, 0))
        steps = hg.weight_graph(graph.pre_graph, smooth, hg.WeightFunction.L2)
        edges = hg.rag_accumulate_on_edges(graph, hg.Accumulators.mean, steps)
        yield hg.watershed_hierarchy_by_volume(graph, edges, areas, canonize_tree=False)[0]
        yield hg.binary_partition_tree_average_linkage(graph, edges, lengths)[0]
        texture = ndimage.gaussian_filter(np.abs(lab[..., 0] - 2 * smooth[..., 0]), 2 * scale)
        looks = np.hstack([region_means(labels, np.dstack([smooth, 2 * texture])), 15 * scale * places])
        yield hg.binary_partition_tree_ward_linkage(graph, looks, areas)[0]


def _regions(tree: hg.Tree, first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """Which superpixels each proposal holds. A binary tree numbers its nodes in the order that it merged them."""
    count, parents = tree.num_leaves(), tree.parents()
    members = hg.accumulate_sequential(tree, np.eye(count, dtype=np.uint8), hg.Accumulators.max).astype(bool)
    nodes = np.arange(len(parents))
    yield from members[parents > len(parents) - REGIONS]
    for regions in PAIRED:
        last = max(count - 1, len(parents) - regions)
        cut = members[(nodes <= last) & (parents > last)]
        if len(cut):
            owners = cut.argmax(0)
            pairs = np.unique(np.sort([owners[first], owners[second]], axis=0), axis=1)
            yield from cut[pairs[0]] | cut[pairs[1]]
