"""A dataset's sources: where their files are, and reading one into tables."""

import dataclasses
import re
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from ioid import arrays, storage
from ioid.coco import authors, masks
from ioid.coco.annotations import BOX, Annotations, read_annotations, to_json
from ioid.coco.captions import read_captions
from ioid.coco.corpus import Corpus, replace
from ioid.coco.verify import Check, photo_size, verify
from ioid.errors import InputError

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class Source:
    """Paths are relative to `data.root`."""

    images: str
    annotations: str
    captions: str
    """Empty for a source without captions. DVC needs the key either way."""
    split: Split | dict[Split, float]
    """One split for all its images, shares that add up to 1, or whole numbers of labelled images."""
    masks: str | None = None
    """The folder of panoptic PNGs. By default, as in COCO: the annotation file's path without `.json`."""
    where: dict[str, str | int] = field(default_factory=dict)
    """Take only the images whose entry in the annotation file has these values."""
    format: Literal["coco", "authors"] = "coco"

    def __post_init__(self) -> None:
        if isinstance(self.split, dict):
            sizes = self.split.values()
            if min(sizes, default=-1) < 0 or not (self.counted or abs(sum(sizes) - 1) < 1e-6):
                raise InputError("split must hold shares that add up to 1, or whole numbers of images")

    @property
    def mask_folder(self) -> str:
        return self.masks or self.annotations.removesuffix(".json")

    @property
    def counted(self) -> bool:
        sizes = self.split.values() if isinstance(self.split, dict) else ()
        return sum(sizes) > 1 and all(size == int(size) for size in sizes)


@dataclass(frozen=True)
class DataParams:
    root: str
    sources: dict[str, Source]
    check: Check = "pixels"

    def __post_init__(self) -> None:
        if not self.sources:
            raise InputError("sources is empty")
        for name in self.sources:
            if not re.fullmatch(r"[\w-]+", name):
                raise InputError(f"the source name {name!r} may hold only letters, digits, - and _")


def read_source(data: DataParams, name: str) -> Corpus:
    """Read a source's files, and check that its photos and masks are there and agree with them."""
    source = data.sources[name]
    url = storage.join(data.root, source.annotations)
    photos = storage.join(data.root, source.images)
    pngs = storage.join(data.root, source.mask_folder)
    annotations = authors.read_labels(url, pngs) if source.format == "authors" else read_annotations(url, packed=True)
    captions = read_captions(storage.join(data.root, source.captions), annotations) if source.captions else None
    corpus = Corpus.of(annotations, captions, name)
    names, mask_names = (annotations.images[column].to_pylist() for column in ("file_name", "mask_name"))
    for image_id, file_name, mask_name in zip(corpus.images["image_id"].to_pylist(), names, mask_names, strict=True):
        if not file_name:
            raise InputError(f'{url}: image {image_id} has no "file_name"')
        if annotations.panoptic and not mask_name:
            raise InputError(f'{url}: image {image_id} has no entry in "annotations" that names its PNG')
    images = replace(
        corpus.images,
        image_url=[storage.join(photos, name) for name in names],
        mask_url=[name and storage.join(pngs, name) for name in mask_names],
    )
    images = replace(images, **_sizes(images))
    if annotations.panoptic:
        segments = replace(corpus.segments, **_boxes(annotations, images["mask_url"]))
    else:
        segments = replace(corpus.segments, segmentation=_masks(annotations))
    if source.format == "authors":
        segments = replace(segments, given=annotations.records.values("is_ioi"))
    kept = [all(image.get(k) == v for k, v in source.where.items()) for image in annotations.document["images"]]
    if not any(kept):
        raise InputError(f"{url}: it has no image" + (f" with {source.where}" if source.where else ""))
    corpus = dataclasses.replace(corpus, images=images, segments=segments).select(np.array(kept))
    verify(corpus, url, data.check)
    return corpus


def _sizes(images: pa.Table) -> dict[str, list[int]]:
    """The size of each image, measured on its photo where the file states none."""
    widths, heights = images["width"].to_pylist(), images["height"].to_pylist()
    for row in (row for row, size in enumerate(zip(widths, heights, strict=True)) if None in size):
        widths[row], heights[row] = photo_size(images["image_url"][row].as_py())
    return {"width": widths, "height": heights}


def _boxes(annotations: Annotations, pngs: pa.ChunkedArray) -> dict[str, np.ndarray]:
    """The box of each panoptic segment, measured on its PNG where the file states none."""
    segments = annotations.segments
    boxes = np.stack([arrays.to_numpy(segments[name]) for name in BOX], 1)
    for row in (row for row, box in enumerate(annotations.records.values("bbox")) if not box):
        id_map = masks.read_panoptic(pngs[segments["image"][row].as_py()].as_py())
        boxes[row] = masks.bbox(masks.encode(id_map == segments["id"][row].as_py()))
    return dict(zip(BOX, boxes.T, strict=True))


def _masks(annotations: Annotations) -> list[bytes]:
    """Each segmentation as JSON. A box without one stands for its rectangle."""
    found = annotations.records.values("segmentation")
    for row in (row for row, segmentation in enumerate(found) if not segmentation):
        x, y, w, h = (annotations.segments[name][row].as_py() for name in BOX)
        found[row] = [[x, y, x + w, y, x + w, y + h, x, y + h]]
    return [to_json(segmentation) for segmentation in found]
