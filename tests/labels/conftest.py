import pytest

from ioid.coco.annotations import read_annotations
from ioid.coco.categories import COCO_CATEGORIES
from ioid.labels.labeller import label
from ioid.labels.resolve import FilterParams
from tests import coco_files


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Label a list of (segments, captions) as a panoptic file, with the filter off unless it is given."""
    folder = tmp_path_factory.mktemp("labelled")

    def run(scenes, categories=COCO_CATEGORIES, lexicon=None, panoptic=True, **settings):
        annotations, captions = coco_files.write(folder, *coco_files.documents(scenes, panoptic, categories))
        return label(read_annotations(annotations), captions, FilterParams(**{"max_unmatched": 1, **settings}), lexicon)

    return run
