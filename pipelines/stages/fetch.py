"""Make sure that the dataset's files exist: draw them, download them, or find them."""

from pathlib import Path

from ioid import storage
from ioid.coco.download import fetch_coco
from ioid.demo.dataset import write_demo
from ioid.errors import InputError
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    fetch, data = stage.params.fetch, stage.params.data
    if fetch.dataset == "demo":
        write_demo(data.root, fetch.demo)
    if fetch.dataset == "coco":
        needed = [path for s in data.sources.values() for path in (s.images, s.annotations, s.captions, s.mask_folder)]
        fetch_coco(data.root, needed, Path(fetch.downloads), fetch.host)
    files = {
        f"data.sources.{name}.{key}": storage.join(data.root, path)
        for name, source in data.sources.items()
        for key, path in (("annotations", source.annotations), ("captions", source.captions))
        if path
    }
    for key, url in files.items():
        if not storage.exists(url):
            raise InputError(f"{url}: no such file (from data.root and {key})")
    storage.write_json(stage.out / "files.json", {"version": 1, "files": files}, indent=True)
