"""The real photos that the benchmarks run on."""

import os
import sys
from itertools import cycle
from pathlib import Path

DATA = Path(os.environ.get("IOID_DATA", "../shared/data"))
IOID = Path(sys.executable).with_name("ioid")


def link_photos(folder: Path, count: int) -> list[Path]:
    """`count` links in a new `folder`. Photos repeat when there are too few."""
    photos = sorted((DATA / "coco-things/images").resolve().glob("*.jpg"))
    if not photos:
        sys.exit(f"{DATA} has no coco-things/images; set IOID_DATA")
    folder.mkdir()
    links = [folder / f"{number}.jpg" for number in range(count)]
    for link, photo in zip(links, cycle(photos)):
        link.symlink_to(photo)
    return links
