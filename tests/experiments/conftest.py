"""A few drawn scenes, described by a small untrained network with their true instances."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
import torch

from ioid.coco.annotations import read_annotations
from ioid.demo.dataset import DemoParams, write_demo
from ioid.describing import Describer
from ioid.experiments.variants import true_scene
from ioid.labels.labeller import label
from ioid.labels.resolve import FilterParams
from ioid.labels.splits import build_examples
from ioid.models.cin import Cin
from ioid.models.config import CinConfig
from ioid.predictor import Predictor
from ioid.scenes import SCENES
from pipelines.params import load_params

SPLITS = ["train"] * 24 + ["validation"] * 8 + ["test"] * 8


class Rows(list):
    """Hypothesis prints a test's arguments, and these would take megabytes."""

    def _repr_pretty_(self, printer, cycle):
        printer.text(repr(self))

    def __repr__(self):
        return f"<{len(self)} rows>"


@pytest.fixture(scope="session")
def params():
    return load_params(Path(__file__).parents[2] / "profiles/demo.yaml")


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    write_demo(root := tmp_path_factory.mktemp("drawn"), DemoParams(len(SPLITS)))
    annotations = read_annotations(root / "annotations/panoptic_demo.json")
    return root, label(annotations, root / "annotations/captions_demo.json", FilterParams(1))


@pytest.fixture(scope="session")
def categories(drawn):
    return sorted(drawn[1].corpus.categories, key=lambda category: not category.isthing)


@pytest.fixture(scope="session")
def examples(drawn):
    root, found = drawn
    stuff, labelled = found.matches.captions["stuff"], found.filtered.labelled
    return Rows(
        row
        | {
            "source": "demo",
            "image_url": f"{root}/demo/{row['file_name']}",
            "mask_url": f"{root}/annotations/panoptic_demo/{row['image_id']:012}.png",
        }
        for row in build_examples(found.corpus, found.segments, labelled, stuff, pa.array(SPLITS)).to_pylist()
    )


@pytest.fixture(scope="session")
def config(params, categories):
    return replace(CinConfig(categories, params.extraction.model), interest=params.interest.model, fusion=params.fusion)


@pytest.fixture(scope="session")
def describer(config):
    torch.manual_seed(0)
    return Describer(Predictor(Cin(config).eval().requires_grad_(False), torch.device("cpu")), None)


@pytest.fixture(scope="session")
def rows(examples, describer):
    return Rows(true_scene(example, describer.predictor.cin, describer.features(example)) for example in examples)


@pytest.fixture(scope="session")
def table(rows):
    return pa.Table.from_pylist(rows, SCENES)
