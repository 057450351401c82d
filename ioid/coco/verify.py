"""Checking a source's photos and masks up front, so that a bad file does not stop training hours later."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

import numpy as np
import orjson
from tqdm import tqdm

from ioid import arrays, images, storage
from ioid.coco import masks
from ioid.coco.corpus import Corpus
from ioid.errors import InputError

Check = Literal["pixels", "names", "none"]
Item = TypeVar("Item")
Result = TypeVar("Result")


def verify(corpus: Corpus, url: str, check: Check) -> None:
    """`names` lists the folders; `pixels` also decodes each file and compares it with the annotations at `url`."""
    if check == "none":
        return
    _require([file for name in ("image_url", "mask_url") for file in corpus.images[name].drop_null().to_pylist()], url)
    if check == "names":
        return
    owners = arrays.to_numpy(corpus.segments["image"])
    order, bounds = np.argsort(owners, kind="stable"), arrays.offsets(owners, len(corpus.images))
    ids, segmentations = arrays.to_numpy(corpus.segments["id"]), corpus.segments["segmentation"]

    def inspect(numbered: tuple[int, dict[str, Any]]) -> None:
        row, image = numbered
        rows, size = order[bounds[row] : bounds[row + 1]].tolist(), (image["width"], image["height"])
        _inspect_photo(image["image_url"], size, url)
        if image["mask_url"]:
            _inspect_png(image["mask_url"], size, set(ids[rows].tolist()), url)
            return
        for segment in rows:
            try:
                masks.to_rle(orjson.loads(segmentations[segment].as_py()), size[1], size[0])
            except (ValueError, TypeError, OverflowError) as error:
                raise InputError(f"{url}: annotation {ids[segment]} of image {image['image_id']}: {error}") from None

    for _ in in_threads(inspect, list(enumerate(corpus.images.to_pylist())), "Checking images"):
        pass


def in_threads(function: Callable[[Item], Result], items: Sequence[Item], description: str) -> Iterator[Result]:
    """`map` for work that waits on storage or decodes pixels. The first error stops it."""
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        yield from tqdm(pool.map(function, items), description, len(items), unit="image", delay=2)


def _require(files: list[str], url: str) -> None:
    folders: dict[str, set[str]] = {}
    missing: list[str] = []
    for file in files:
        folder, _, name = file.rpartition("/")
        if folder not in folders:
            fs, path = storage.filesystem(folder)
            listed = fs.ls(path, detail=False) if fs.isdir(path) else []
            folders[folder] = {entry.rpartition("/")[2] for entry in listed}
        # A listing can lack a file that opens: on a web server, or where letter case does not matter.
        if name not in folders[folder] and (missing or not storage.exists(file)):
            missing.append(file)
    if missing:
        others = f" (and {len(missing) - 1:,} more are missing)" if missing[1:] else ""
        archive = missing[0].rpartition("/")[0] + ".zip"
        advice = f". Unpack {archive}" if storage.exists(archive) else ""
        raise InputError(f"{missing[0]}: no such file, though {url} lists it{others}{advice}")


def photo_size(file: str) -> tuple[int, int]:
    data = storage.read_bytes(file)
    try:
        return images.upright_size(images.open_image(data))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _inspect_photo(file: str, size: tuple[int, int], url: str) -> None:
    data = storage.read_bytes(file)
    try:
        image = images.open_image(data)
        if size not in (image.size, images.upright_size(image)):
            raise InputError(f"it is {image.width} x {image.height} pixels, but {url} says {size[0]} x {size[1]}")
        image.draft("L", (1, 1))  # A JPEG is still read to its end, at an eighth of the size.
        images.to_rgb(image, upright=False)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _inspect_png(file: str, size: tuple[int, int], listed: set[int], url: str) -> None:
    id_map = masks.read_panoptic(file)
    if (found := id_map.shape[::-1]) != size:
        raise InputError(f"{file}: it is {found[0]} x {found[1]} pixels, but {url} says {size[0]} x {size[1]}")
    pixels = id_map.ravel()
    drawn = {int(pixels[0]), *np.unique(pixels[1:][pixels[1:] != pixels[:-1]]).tolist()} - {0}
    if listed - drawn:
        raise InputError(f"{file}: it has no pixel of segment {min(listed - drawn)}, which {url} lists")
    if drawn - listed:
        raise InputError(f"{file}: it has a segment {min(drawn - listed)}, which {url} does not list")
