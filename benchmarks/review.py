"""The annotation page at the size of COCO: real photos and links, repeated under new ids."""

import tempfile
import time
from pathlib import Path

import numpy as np
import orjson
import psutil
import pyarrow as pa
from playwright.sync_api import Page

from benchmarks.label_data import KEEP_ALL
from benchmarks.photos import DATA
from benchmarks.review_browser import NO_CHROMIUM, chromium, find_chromium, press, review_server
from ioid import arrays, tables
from ioid.coco.annotations import read_annotations
from ioid.coco.corpus import Corpus, replace
from ioid.coco.sources import DataParams, Source, read_source
from ioid.labels.labeller import label
from ioid.labels.schemas import LINKS
from ioid.review import decisions

IMAGES = 123_287
ANSWERS = 50_000
PRESSES = 40

# From the key's own timestamp until the frame with the changed caption has been drawn.
STOPWATCH = """() => {
  addEventListener("keydown", (event) => {
    window.elapsed = new Promise((done) => {
      const observer = new MutationObserver(() => {
        if (document.body.ariaBusy === "true") return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - event.timeStamp)));
      });
      observer.observe(document.body, { attributes: true });
    });
  }, true);
}"""


def write_project(folder: Path) -> str:
    root = DATA.absolute() / "coco-panoptic"
    source = Source("train2017", "annotations/panoptic_train2017.json", "annotations/captions_train2017.json", "train")
    corpus = read_source(DataParams(str(root), {"coco": source}, "none"), "coco")
    corpus = corpus.select(np.bincount(arrays.to_numpy(corpus.captions["image"]), minlength=len(corpus.images)) > 0)
    links = label(read_annotations(root / source.annotations), root / source.captions, KEEP_ALL).links

    def repeat(table: pa.Table, owners: np.ndarray, column: str) -> pa.Table:
        image, rows = arrays.join(np.arange(IMAGES) % len(corpus.images), owners)
        return replace(table.take(rows), **{column: image})

    large = Corpus(
        repeat(corpus.images, np.arange(len(corpus.images)), "image_id"),
        repeat(corpus.segments, arrays.to_numpy(corpus.segments["image"]), "image"),
        repeat(corpus.captions, arrays.to_numpy(corpus.captions["image"]), "image"),
        corpus.categories,
    )
    large.save(folder / "outputs/ingest/coco")
    links = repeat(links, arrays.positions(links["image_id"], corpus.images["image_id"]), "image_id")
    # Random confidences, or the queue would open with a thousand copies of one photo.
    links = replace(links, source=pa.repeat("coco", len(links)), confidence=np.random.default_rng(0).random(len(links)))
    tables.write_table(folder / "outputs/resolve/proposals.parquet", links, LINKS)
    answered = links.slice(0, ANSWERS).select(["source", "image_id", "caption", "start", "end", "chosen"])
    lines = [decisions.HEADER, *answered.rename_columns({"chosen": "segments"}).to_pylist()]
    (folder / decisions.FILE).write_bytes(b"".join(orjson.dumps(line) + b"\n" for line in lines))
    return f"{IMAGES:,} images, {len(large.segments):,} segments, {len(links):,} links, {ANSWERS:,} earlier answers"


def cpu_seconds() -> float:
    """Of the server and the browser, without Playwright's driver."""
    children = psutil.Process().children(recursive=True)
    return sum(sum(child.cpu_times()[:2]) for child in children if "run-driver" not in child.cmdline())


def time_key(page: Page, key: str, pause: float) -> list[float]:
    """In ms: the median, 95th percentile and slowest wait, and the CPU time for a key, fetching ahead included."""
    times, started = [], cpu_seconds()
    for _ in range(PRESSES):
        time.sleep(pause)
        press(page, key)
        assert page.locator("#problem").is_hidden()
        times.append(page.evaluate("elapsed"))
    return [*np.percentile(times, [50, 95, 100]), 1000 * (cpu_seconds() - started) / PRESSES]


def main() -> None:
    if not find_chromium():
        print(f"Skipped: {NO_CHROMIUM}")
        return
    with tempfile.TemporaryDirectory() as folder:
        size, started = write_project(Path(folder)), time.perf_counter()
        with review_server(Path(folder)) as (url, pid):
            print(f"{size}. The server starts in {time.perf_counter() - started:.1f} s.\n")
            print("| From key to drawn frame, ms | Median | 95% | Slowest | CPU in all |\n|---|---|---|---|---|")
            with chromium() as browser:
                page = browser.new_page(viewport={"width": 1440, "height": 810})
                page.goto(url)
                page.evaluate(STOPWATCH)
                for title, key, pause in (
                    ("Save a whole image, show the next, after half a second's look", "Shift+Enter", 0.5),
                    ("The same with no pause", "Shift+Enter", 0),
                    ("Save one noun, show the next", "Enter", 0.2),
                ):
                    print(f"| {title} | " + " | ".join(f"{ms:.0f}" for ms in time_key(page, key, pause)) + " |")
            print(f"\nThe server holds {psutil.Process(pid).memory_info().rss / 2**20:,.0f} MiB.", end=" ")
            print(f"Load average: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores.")


if __name__ == "__main__":
    main()
