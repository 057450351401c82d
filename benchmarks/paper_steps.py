"""Real training steps of each stage of the `paper` profile, at its true size, on one photo.

The recipes are the profile's, but for their length and a batch of one image. The ResNet-101 starts from random weights.
"""

import resource
import time
from dataclasses import replace
from itertools import repeat

import pyarrow as pa
import safetensors.torch
import torch
from ruamel.yaml import YAML

from benchmarks.label_data import KEEP_ALL
from benchmarks.photos import DATA
from ioid import runtime, settings, tuning
from ioid.coco.annotations import read_annotations
from ioid.coco.categories import COCO_CATEGORIES
from ioid.describing import Describer
from ioid.experiments.variants import true_scene
from ioid.labels.labeller import label
from ioid.labels.splits import build_examples
from ioid.models.config import CinConfig
from ioid.predictor import Predictor
from ioid.samples import Row
from ioid.saved import SavedModel
from ioid.training import tasks
from ioid.training.loop import Team, fit, group
from ioid.training.recipe import Plan, Recipe
from pipelines import feed, profiles
from pipelines.params import Params

STEPS = 4
SELECTOR_STEPS = 100
"""CIEDN's steps are cheap, and Adam's first few overshoot."""
CPU = torch.device("cpu")


def main() -> None:
    runtime.reuse_memory()
    params = settings.parse(Params, YAML(typ="safe").load(profiles.render("paper")), "profiles/paper.yaml")
    extractor, example = params.extraction.model, _example()
    assert extractor.rcnn
    extractor = replace(extractor, rcnn=replace(extractor.rcnn, initial_weights=None))
    config = CinConfig(list(COCO_CATEGORIES), extractor)
    [file] = feed.PixelLoader(extractor.size, config.categories, None)(example, 0)
    width, height = extractor.size.fit((example["width"], example["height"]))
    print(f"Image {example['image_id']} at {width} x {height}, with {len(example['segments'])} segments.\n")
    print("| Stage | Trains | Parameters | Steps | First loss | Last loss | CPU seconds a step |")
    print("|---|---|---|---|---|---|---|")
    torch.manual_seed(0)
    weights = _train("extraction", tasks.extraction_task(config, CPU), params.extraction.training, file, STEPS)
    config = replace(config, interest=params.interest.model, fusion=params.fusion)
    weights = _train("interest", tasks.interest_task(config, weights, CPU), params.interest.training, file, STEPS)

    # So young an extractor is sure of no thing, so the selector trains on the true instances.
    predictor = Predictor(SavedModel(config, weights).build(), CPU)
    row = true_scene(example, predictor.cin, Describer(predictor, None).features(example))
    task = tasks.selection_task(replace(config, selector=params.selection.model), tuning.descriptor_length(row), CPU)
    _train("selection", task, params.selection.training, row["scene"], SELECTOR_STEPS)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


def _train(stage: str, task: tasks.Task, recipe: Recipe, file: bytes, steps: int) -> dict[str, torch.Tensor]:
    """Print a row for each phase. Its last loss is that of the check after its last step."""
    losses: list[float] = []
    task.register_forward_hook(lambda _, __, named: losses.append(sum(loss.item() for loss in named.values())))
    for phase in recipe.phases:
        short = replace(phase, steps=steps, batch=1, micro_batch=1, checkpoint_every=steps)
        plan, start = Plan(replace(recipe, phases=[short]), [0], [0]), time.process_time()
        losses.clear()
        state = fit(task, plan, repeat(safetensors.torch.load(file)), Team())
        seconds, size = time.process_time() - start, sum(p.numel() for p in task.unfreeze(phase.parts))
        figures = f"{size / 1e6:.1f} M | {steps} | {losses[0]:.3f} | {losses[-1]:.3f} | {seconds / steps:.1f}"
        print(f"| {stage} | {', '.join(phase.parts)} | {figures} |", flush=True)
        if not losses[-1] < losses[0]:
            raise SystemExit(f"the loss did not fall: {losses}")
    return group(state, "weights.")


def _example() -> Row:
    """The first 640 x 480 training photo with ten segments or more, of which several are of interest."""
    folder = DATA / "coco-panoptic"
    annotations = read_annotations(folder / "annotations/panoptic_train2017.json")
    found = label(annotations, folder / "annotations/captions_train2017.json", KEEP_ALL)
    splits = pa.repeat("train", len(annotations.images))
    rows = build_examples(
        found.corpus, found.segments, found.filtered.labelled, found.matches.captions["stuff"], splits
    ).to_pylist()
    row = next(
        row
        for row in rows
        if (row["width"], row["height"]) == (640, 480)
        and len(row["segments"]) >= 10
        and sum(segment["is_ioi"] for segment in row["segments"]) >= 3
    )
    return row | {
        "image_url": str(folder / "train2017" / row["file_name"]),
        "mask_url": str(folder / "annotations/panoptic_train2017" / f"{row['image_id']:012}.png"),
    }


if __name__ == "__main__":
    main()
