from contextlib import ExitStack

import numpy as np
import orjson
import pyarrow as pa
import pytest
from PIL import Image

from benchmarks.review_browser import NO_CHROMIUM, chromium, find_chromium
from ioid import tables
from ioid.coco.corpus import CAPTIONS, IMAGES, SEGMENTS, Corpus
from ioid.labels.schemas import LINKS
from ioid.review.journal import Journal
from ioid.review.session import Session, load_dataset
from tests.review.tiny import CAPTION_TEXTS, CATEGORIES, HEIGHT, LINK_ROWS, SEGMENT_BOXES, WIDTH


@pytest.fixture
def project(tmp_path):
    """The outputs of a pipeline that ran on the dataset of `tiny.py`."""
    ids, images, segments = list(CAPTION_TEXTS), [], []
    for row, image_id in enumerate(ids):
        photo = tmp_path / f"{row}.png"
        Image.fromarray(np.full((HEIGHT, WIDTH, 3), 120, np.uint8)).save(photo)
        size = {"width": WIDTH, "height": HEIGHT}
        images.append({"source": "tiny", "image_id": image_id, "image_url": str(photo), **size})
        for id, (category, x, y, width, height) in SEGMENT_BOXES.items():
            polygon = [x, y, x + width, y, x + width, y + height, x, y + height]
            box = {"x": x, "y": y, "width": width, "height": height, "segmentation": orjson.dumps([polygon])}
            segments.append({"image": row, "id": id, "category_id": category, "iscrowd": False, **box})
    captions = [{"image": ids.index(id), "text": text} for id, texts in CAPTION_TEXTS.items() for text in texts]
    parts = zip((images, segments, captions), (IMAGES, SEGMENTS, CAPTIONS), strict=True)
    Corpus(*(pa.Table.from_pylist(*part) for part in parts), CATEGORIES).save(tmp_path / "outputs/ingest/tiny")
    tables.write_table(tmp_path / "outputs/resolve/proposals.parquet", pa.Table.from_pylist(LINK_ROWS, LINKS), LINKS)
    return tmp_path


@pytest.fixture
def open_session(project):
    """Each call is another server on the same project."""
    return lambda **options: Session(load_dataset(project / "outputs"), Journal(project / "decisions.jsonl"), **options)


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip(NO_CHROMIUM)
    with chromium() as started:
        yield started


@pytest.fixture
def open_tab(browser):
    errors = []
    with ExitStack() as stack:

        def open_url(url):
            page = stack.enter_context(browser.new_page(viewport={"width": 1280, "height": 720}))
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            page.wait_for_selector("body[aria-busy=false]")
            return page

        yield open_url
    assert not errors
