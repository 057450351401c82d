from collections import Counter

import numpy as np

from ioid.coco.annotations import read_annotations
from ioid.coco.sources import DataParams, Source, read_source
from ioid.demo.captions import noticed
from ioid.demo.dataset import DemoParams, write_demo
from ioid.labels.labeller import label
from ioid.labels.resolve import FilterParams


def test_the_seed_decides_every_byte(tmp_path):
    def draw(name, seed):
        write_demo(tmp_path / name, DemoParams(3, seed))
        return [file.read_bytes() for file in sorted((tmp_path / name).rglob("*.*"))]

    assert draw("a", 0) == draw("b", 0) != draw("c", 1)


def test_the_files_are_sound_and_the_labeller_finds_what_the_captions_were_written_about(tmp_path):
    write_demo(tmp_path, DemoParams(100))
    source = Source("demo", "annotations/panoptic_demo.json", "annotations/captions_demo.json", "train")
    assert len(read_source(DataParams(str(tmp_path), {"demo": source}), "demo").captions) == 500
    annotations = read_annotations(tmp_path / source.annotations)
    found = label(annotations, tmp_path / source.captions, FilterParams(max_unmatched=0))
    assert found.filtered.kept.all()
    assert 0.35 < np.mean(found.segments["is_ioi"]) < 0.42
    names, marks = {c.id: c.name for c in annotations.categories}, iter(found.segments["is_ioi"].to_pylist())
    for entry in annotations.document["annotations"]:
        present = [names[segment["category_id"]] for segment in entry["segments_info"]]
        assert Counter(name for name in present if next(marks)) == Counter(noticed(present, entry["segments_info"]))
