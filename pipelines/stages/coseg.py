"""Co-segment every group with one method, a Ray task for each group, and score it."""

import time
from dataclasses import replace
from typing import Any

import ray
import torch

from ioid import outputs, runtime, storage
from ioid.coseg import groups, metrics, report
from ioid.coseg.api import Cosegmenter
from ioid.coseg.groups import Member
from ioid.errors import InputError
from ioid.results import Instances
from pipelines import compute, errors
from pipelines.stage import OUTPUTS, Stage

PICTURES = 4
"""Of each group."""


def run(stage: Stage) -> None:
    params = stage.params.coseg
    if stage.key not in params.methods:
        raise InputError(f"coseg.methods does not list {stage.key!r}")
    cosegmenter = Cosegmenter(stage.key, weights=params.weights, device="cuda" if stage.params.ray.gpu else "cpu")
    if stage.key == "deepco3":
        proposals = params.proposals and storage.absolute(params.proposals)
        cosegmenter = replace(cosegmenter, training=params.training, proposals=proposals)
    built, workers = read_groups(), stage.params.ray
    folders = {name: storage.join(stage.work, name) for name in built}
    # The largest go first, so that no worker is left with one at the end.
    todo = [name for name in sorted(built, key=lambda name: -len(built[name])) if not _done(folders[name])]
    task = ray.remote(num_cpus=workers.threads, num_gpus=int(workers.gpu), max_retries=workers.max_failures)(_work)
    with compute.connect(workers), errors.from_workers():
        compute.require_shared(
            {"ray.storage": stage.work, "coseg.groups.root": next(iter(built.values()))[0].photo.url}
        )
        running: list[Any] = []
        while todo or running:
            while todo and len(running) < workers.workers:
                name = todo.pop(0)
                running.append(task.remote(cosegmenter, built[name], folders[name], workers.threads))
            finished, running = ray.wait(running)
            ray.get(finished)
    for name, folder in folders.items():
        fs, path = storage.filesystem(folder)
        fs.get(path, str(stage.out / "groups" / name), recursive=True)
    stage.discard_work_on_success()
    publish(stage, list(built))


def read_groups() -> groups.Groups:
    return groups.read(OUTPUTS / "coseg_groups/built/groups.json")


def write_group(cosegmenter: Cosegmenter, members: list[Member], folder: storage.Location) -> None:
    """`scores.json` comes last, and marks the group as done."""
    start = time.perf_counter()
    results = cosegmenter.run([member.photo for member in members])
    seconds = (time.perf_counter() - start) / len(members)
    outputs.write_results(folder, results, total=0)
    storage.write_json(storage.join(folder, "boxes.json"), report.boxes(results))
    for result in [result for result in results if isinstance(result, Instances)][:PICTURES]:
        with storage.writing(storage.join(folder, outputs.PICTURES, outputs.picture_name(result.file_name))) as file:
            result.plot().save(file, "JPEG", quality=90)
    unreadable = sum(not isinstance(result, Instances) for result in results)
    scores = report.score(members, results) | {"seconds_a_photo": seconds, "unreadable": unreadable}
    storage.write_json(storage.join(folder, "scores.json"), scores, indent=True)


def publish(stage: Stage, names: list[str]) -> None:
    scores = {name: storage.read_json(stage.out / "groups" / name / "scores.json") for name in names}
    means = metrics.mean_scores(scores)
    stage.report(means | {"groups": scores})
    stage.run.log_folder(stage.out / "groups")
    unreadable = sum(group["unreadable"] for group in scores.values())
    print(f"{stage.key}: {report.summary(means)}" + f"; {unreadable} photos were unreadable" * bool(unreadable))


def _done(folder: str) -> bool:
    return storage.exists(storage.join(folder, "scores.json"))


def _work(cosegmenter: Cosegmenter, members: list[Member], folder: str, threads: int) -> None:
    runtime.reuse_memory()
    torch.set_num_threads(threads)
    write_group(cosegmenter, members, folder)
