"""From files, folders, globs and URLs to a list of photos, each with a name and an id of its own."""

import glob
import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from ioid import storage
from ioid.errors import InputError

SUFFIXES = {f".{name}" for name in "avif bmp gif heic jfif jpe jpeg jpg png ppm tif tiff webp".split()}  # noqa: SIM905
DRAWN = ".drawn-by-ioid"
"""Marks a folder of our own pictures, which are not taken for photos when a folder around it is read."""
DERIVED_IDS = 10**15
"""Ids made from names start here: above any stem that is taken as a number, and exact in JavaScript."""


@dataclass(frozen=True)
class Photo:
    url: str
    file_name: str
    image_id: int


def list_photos(locations: Iterable[storage.Location]) -> list[Photo]:
    """Each photo once, named relative to the deepest folder that all the locations share.

    The id is the stem where that is a number that no other photo has, and else a hash of the name.
    """
    return list(dict.fromkeys(photo for group in list_each(locations) for photo in group))


def list_each(locations: Iterable[storage.Location]) -> list[list[Photo]]:
    """The same photos, by location."""
    roots, groups = [], []
    for location in locations:
        root, urls = _expand(location)
        roots.append(root.rstrip("/") + "/")
        groups.append(urls)
        if not urls:
            raise InputError(f"{location}: no photos found")
    shared = os.path.commonprefix(roots).rfind("/") + 1  # noqa: RUF071 (commonpath would mangle a URL)
    names = {url: url[shared:].encode(errors="backslashreplace").decode() for urls in groups for url in urls}
    uses = Counter(map(_number, names.values()))

    def identify(name: str) -> int:
        number = _number(name)
        return number if number is not None and uses[number] == 1 else _derived_id(name)

    return [[Photo(url, names[url], identify(names[url])) for url in urls] for urls in groups]


def is_collection(location: storage.Location) -> bool:
    """Whether `location` is a folder or a glob, however many photos it holds now."""
    fs, path = storage.filesystem(location)
    return not fs.isfile(path) and (fs.isdir(path) or glob.has_magic(path))


def is_id_of_name(image_id: int, file_name: str) -> bool:
    """Whether `list_photos` could have given a photo of this name this id."""
    return image_id in (_number(file_name), _derived_id(file_name))


def has_photo_suffix(name: str) -> bool:
    return posixpath.splitext(name)[1].lower() in SUFFIXES


def _expand(location: storage.Location) -> tuple[str, list[str]]:
    """The folder that `location` starts from, and its photos."""
    fs, path = storage.filesystem(location)
    if fs.isfile(path):
        url = storage.absolute(location)
        return posixpath.dirname(url), [url]
    if fs.isdir(path):
        root, paths = path, fs.find(path)
    elif glob.has_magic(path):
        root = "/".join(takewhile(lambda part: not glob.has_magic(part), path.split("/")))
        paths = [file for match in fs.glob(path) for file in fs.find(match)]
    else:
        raise InputError(f"{location}: no such file or folder")
    drawn = tuple(p.removesuffix(DRAWN) for p in paths if p.endswith(f"/{DRAWN}") and p != f"{root}/{DRAWN}")
    photos = [p for p in paths if has_photo_suffix(p) and "/." not in p[len(root) :] and not p.startswith(drawn)]
    if storage.is_local(location):
        return root, photos
    # What follows "::" names the archive or store that a chained URL reads from.
    chain = "".join(os.fspath(location).partition("::")[1:])
    return fs.unstrip_protocol(root), [fs.unstrip_protocol(photo) + chain for photo in photos]


def _number(name: str) -> int | None:
    stem = posixpath.splitext(posixpath.basename(name.partition("::")[0]))[0]
    return int(stem) if stem.isascii() and stem.isdigit() and int(stem) < DERIVED_IDS else None


def _derived_id(name: str) -> int:
    return DERIVED_IDS + int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) % (8 * DERIVED_IDS)
