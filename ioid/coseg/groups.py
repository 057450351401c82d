"""Groups of photos with their true masks, built as DeepCO3's were: one category a photo, and enough photos of it."""

import glob
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ioid import images, sources, storage
from ioid.coco import masks
from ioid.coco.annotations import Annotations, read_annotations
from ioid.coco.categories import plain_name
from ioid.coseg.metrics import Truth
from ioid.coseg.settings import Dataset
from ioid.errors import InputError
from ioid.sources import Photo

FORMAT = 1
MIN_PHOTOS = 10
VOC = (
    "airplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "dining table", "dog",
    "horse", "motorcycle", "person", "potted plant", "sheep", "couch", "train", "tv",
)  # fmt: skip
"""PASCAL VOC's categories in its own order, under COCO's names."""
VOC_VOID = 255


@dataclass(frozen=True)
class Member:
    photo: Photo
    truth: Truth


Groups = dict[str, list[Member]]


def build(dataset: Dataset, root: storage.Location, min_photos: int = MIN_PHOTOS) -> Groups:
    """The groups of a dataset that lies under `root` in its own layout, by category."""
    root = os.fspath(root)
    readers = {"folders": _folders, "coco-voc": _coco, "coco-nonvoc": _coco, "voc12": _voc12, "soc": _soc}
    groups = defaultdict(list)
    for name, member in readers[dataset](root):
        if dataset != ("coco-nonvoc" if name in VOC else "coco-voc"):
            groups[name].append(member)
    if not (kept := {name: members for name, members in sorted(groups.items()) if len(members) >= min_photos}):
        raise InputError(f"{root}: no category of {dataset} has {min_photos} photos to itself")
    return kept


def read_truth(url: storage.Location, photos: Sequence[Photo]) -> list[Member]:
    """The masks of `photos`, matched by file name, from a COCO instances file of one category."""
    file = read_annotations(url)
    if len(used := set(file.segments["category_id"].to_pylist())) > 1:
        raise InputError(f"{url}: it has masks of {len(used)} categories, where a group has one")
    by_image, rows = _rows_by_image(file), {name: row for row, name in enumerate(file.images["file_name"].to_pylist())}
    rows = {posixpath.basename(name or ""): row for name, row in rows.items()} | rows
    members = []
    for photo in photos:
        if (row := rows.get(photo.file_name, rows.get(posixpath.basename(photo.file_name)))) is None:
            raise InputError(f"{url}: it has no image named {photo.file_name}")
        members.append(Member(photo, _truth(file, row, by_image[row])))
    return members


def write(url: storage.Location, groups: Groups) -> None:
    storage.write_json(url, {"format": FORMAT, "groups": groups})


def read(url: storage.Location) -> Groups:
    """With paths made absolute, since workers have working folders of their own."""
    saved = storage.read_json(url)
    if saved.get("format") != FORMAT:
        raise InputError(f"{url}: it has format {saved.get('format')}, but this ioid reads format {FORMAT}")
    return {
        name: [
            Member(Photo(**(m["photo"] | {"url": storage.absolute(m["photo"]["url"])})), Truth(**m["truth"]))
            for m in members
        ]
        for name, members in saved["groups"].items()
    }


def _folders(root: str) -> Iterator[tuple[str, Member]]:
    for url in _find(root, "*.json"):
        folder = url.removesuffix(".json")
        for member in read_truth(url, sources.list_photos([folder])):
            yield posixpath.basename(folder), member


def _coco(root: str) -> Iterator[tuple[str, Member]]:
    """COCO's annotation archive covers both splits, so a split counts only if its photos are there."""
    files = {url: url.rpartition("instances_")[2][:-5] for url in _find(root, "annotations/instances_*.json")}
    if not (present := {url: split for url, split in files.items() if storage.exists(storage.join(root, split))}):
        raise InputError(f"{root}: it has no folder of photos named {' or '.join(files.values())}")
    for url, split in present.items():
        file = read_annotations(url)
        names, categories = {c.id: plain_name(c.name) for c in file.categories}, file.segments["category_id"].to_numpy()
        listed, crowd = file.images.to_pylist(), file.segments["iscrowd"].to_numpy()
        for row, rows in _rows_by_image(file).items():
            if len(set(categories[rows])) == 1 and not crowd[rows].all():
                name = listed[row]["file_name"]
                photo = Photo(storage.join(root, split, name), name, listed[row]["image_id"])
                yield names[categories[rows[0]]], Member(photo, _truth(file, row, rows))


def _voc12(root: str) -> Iterator[tuple[str, Member]]:
    for url in _find(root, "SegmentationObject/*.png"):
        name = posixpath.basename(url)
        objects, classes = _palette_ids(url), _palette_ids(storage.join(root, "SegmentationClass", name))
        present = [id for id in np.unique(classes).tolist() if 0 < id <= len(VOC)]
        if len(present) == 1:
            yield VOC[present[0] - 1], _member(storage.join(root, "JPEGImages"), name, objects, (0, VOC_VOID))


def _soc(root: str) -> Iterator[tuple[str, Member]]:
    # Releases differ in the case of these folders' names.
    pngs = {posixpath.basename(url): url for url in _find(root, "*Set/Instance [gG][tT]/[gG][tT]/*.png")}
    for url in _find(root, "*Set/Instance [gG][tT]/Instance [nN]ame/*.txt"):
        lines = storage.read_bytes(url).decode(errors="replace").splitlines()
        present = {plain_name(re.sub(r"[^A-Za-z]", " ", line)) for line in lines} - {""}
        name = posixpath.basename(url).removesuffix(".txt") + ".png"
        if len(present) == 1:
            if name not in pngs:
                raise InputError(f"{url}: there is no mask named {name} for it")
            folder = storage.join(url.rsplit("/", 3)[0], "Imgs")
            yield present.pop(), _member(folder, name, masks.read_panoptic(pngs[name]), (0,))


def _member(folder: str, mask_name: str, id_map: np.ndarray, unlabelled: Iterable[int]) -> Member:
    """The photo's id is the number that ends its name, with VOC's year: 2007000032 for 2007_000032."""
    stem = mask_name.removesuffix(".png")
    if not (number := re.search(r"(^\d{4}_)?\d{1,12}$", stem)):
        raise InputError(f"{folder}: the name {stem} does not end in a number")
    ids = sorted(set(np.unique(id_map).tolist()) - set(unlabelled))
    photo = Photo(storage.join(folder, f"{stem}.jpg"), f"{stem}.jpg", int(number[0].replace("_", "")))
    return Member(photo, Truth(masks.encode_segments(id_map, ids)))


def _palette_ids(url: str) -> np.ndarray:
    data = storage.read_bytes(url)
    try:
        ids = np.asarray(images.open_image(data))
    except (InputError, OSError) as error:
        raise InputError(f"{url}: {error}") from None
    if ids.ndim != 2:
        raise InputError(f"{url}: it holds colours, where VOC's masks hold palette numbers")
    return ids


def _rows_by_image(file: Annotations) -> dict[int, list[int]]:
    if file.panoptic:
        raise InputError(f"{file.url}: it is a panoptic file, where an instances file is needed")
    rows = defaultdict(list)
    for row, image in enumerate(file.segments["image"].to_pylist()):
        rows[image].append(row)
    return rows


def _truth(file: Annotations, image: int, rows: Sequence[int]) -> Truth:
    height, width = (file.images[side][image].as_py() for side in ("height", "width"))
    instances: list[masks.Rle] = []
    crowds: list[masks.Rle] = []
    for row in rows:
        try:
            rle = masks.to_rle(file.records.entries[row].get("segmentation"), height, width)
        except InputError as error:
            raise file.records.error(row, str(error)) from None
        (crowds if file.segments["iscrowd"][row].as_py() else instances).append(rle)
    return Truth(instances, crowds)


def _find(root: str, pattern: str) -> list[str]:
    fs, path = storage.filesystem(root)
    path = path.rstrip("/")
    if not (found := sorted(fs.glob(f"{glob.escape(path)}/{pattern}"))):
        raise InputError(f"{root}: it has no {pattern}")
    return [storage.join(root, match[len(path) + 1 :]) for match in found]
