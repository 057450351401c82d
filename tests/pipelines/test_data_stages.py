import importlib
import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pyarrow.parquet as pq
import pytest

from ioid.coco.categories import Category
from ioid.coco.interest import read_interest
from ioid.coco.sources import DataParams, Source
from ioid.errors import InputError
from pipelines.data import FetchParams
from pipelines.params import load_params
from pipelines.stage import Stage
from tests.coco_files import HEIGHT, WIDTH, documents, id_png, photo, thing, write, write_pixels

ROOT = Path(__file__).parents[2]
DOG, GRASS = thing("dog", 10, 10, 30, 30), thing("grass-merged", 0, 50, 200, 50)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name in ("lexicon.toml", "decisions.jsonl"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.chdir(tmp_path)


def source(name, scenes, split, **options):
    annotations, captions = documents(scenes, **options)
    write(Path("data", name), annotations, captions)
    write_pixels(Path("data", name), annotations)
    return Source(f"{name}/images", f"{name}/annotations.json", f"{name}/captions.json", split)


def run(**sources):
    params = replace(
        load_params(ROOT / "profiles/demo.yaml"), fetch=FetchParams("none"), data=DataParams("data", sources)
    )
    later = ("parse_captions", "match_candidates", "resolve", "split")
    for name, key in [("fetch", None), *(("ingest", key) for key in sources), *((name, None) for name in later)]:
        importlib.import_module(f"pipelines.stages.{name}").run(Stage(name, key, params, Mock(), ""))
    return {
        (row["source"], row["image_id"]): row for row in pq.read_table("outputs/split/examples.parquet").to_pylist()
    }


def marks(example):
    return [(segment["category_id"], segment["interest"]) for segment in example["segments"]]


def test_sources_of_each_kind_become_one_dataset_with_a_card_and_interest_files():
    own = [Category(1, "Dog", True), Category(18, "forklift", True)]
    examples = run(
        coco=source("coco", [([DOG, GRASS], ["A dog on a lawn", "A dog"]), ([DOG], [])], "test", panoptic=True),
        own=source(
            "own",
            [([{**DOG, "name": "Dog"}, thing("forklift", 90, 0, 50, 50)], ["A forklift on the grass"])],
            "train",
            categories=own,
        ),
    )
    assert marks(examples["coco", 1]) == [(18, 1), (193, 0.5)]
    assert marks(examples["own", 1]) == [(18, 0), (201, 1)]
    assert {"category_id": 193, "interest": 1} in examples["own", 1]["stuff_mentions"]
    assert [(e["split"], e["labelled"]) for e in examples.values()] == [
        ("test", True),
        ("test", False),
        ("train", True),
    ]
    assert all(Path(example["image_url"]).is_file() for example in examples.values())

    card = json.loads(Path("outputs/split/metrics.json").read_text())
    counts = {"images": 3, "labelled_images": 2, "instances_of_interest": 3, "per_image": 1.5, "things": 2, "stuff": 1}
    assert counts.items() <= card["all"].items()
    assert card["paper"]["per_image"] == 4.57
    plotted = json.loads(Path("outputs/split/plots/categories.json").read_text())
    assert plotted[0] == {"category": "dog", "kind": "thing", "segments": 2, "instances_of_interest": 1}

    test, train = (read_interest(f"outputs/split/interest/{name}.json") for name in ("test/coco", "train/own"))
    assert (test.panoptic, len(test.images), test.segments["is_ioi"].to_pylist()) == (True, 1, [True, True])
    assert (train.panoptic, train.segments["is_ioi"].to_pylist()) == (False, [False, True])


def test_the_authors_labels_and_split_stand():
    for folder in ("ioid_images", "ioid_panoptic"):
        Path("data", folder).mkdir(parents=True)
    for name, image_id in (("train", 9), ("val", "25")):
        Path(f"data/ioid_images/{int(image_id):012d}.jpg").write_bytes(photo())
        id_png([{**DOG, "id": 5}, {**GRASS, "id": 70000}]).save(f"data/ioid_panoptic/{int(image_id):012d}.png")
        instances = {
            "5": {"id": 5, "category_id": 18, "iscrowd": 0, "labeled": name == "train", "bbox": [0, 0, 1, 1]},
            "70000": {"id": 70000, "category_id": 193, "iscrowd": 0, "labeled": name == "val"},
        }
        entry = {"image_id": image_id, "image_name": "x", "height": HEIGHT, "width": WIDTH, "instances": instances}
        Path(f"data/{name}_images_dict.json").write_text(json.dumps({str(image_id): entry}))
    examples = run(
        **{
            split: Source("ioid_images", f"{name}_images_dict.json", "", split, "ioid_panoptic", format="authors")
            for name, split in (("train", "train"), ("val", "test"))
        }
    )
    assert (marks(examples["train", 9]), marks(examples["test", 25])) == ([(18, 1), (193, 0)], [(18, 0), (193, 1)])
    assert [(e["split"], e["labelled"]) for e in examples.values()] == [("test", True), ("train", True)]
    assert examples["train", 9]["segments"][0]["bbox"] == DOG["bbox"]


def test_a_missing_file_is_named_with_its_key():
    with pytest.raises(InputError, match=r"data/a\.json: no such file .*data\.sources\.own\.annotations"):
        run(own=Source("images", "a.json", "", "train"))


def test_a_dataset_without_a_labelled_image_stops_with_advice():
    with pytest.raises(InputError, match=r"no image is labelled.*unmatched\.csv"):
        run(own=source("own", [([DOG], ["A piano"])], "train"))
    assert "piano" in Path("outputs/match_candidates/unmatched.csv").read_text()
