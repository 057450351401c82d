"""Prediction through each interface, beside torchvision's Mask R-CNN. It runs on CUDA where there is one."""

import argparse
import base64
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import requests

import ioid
from benchmarks.photos import IOID, link_photos
from ioid import runtime
from pipelines import environment

PEER_PHOTOS = 12
URI = "models:/starter/1"

Timings = list[float]
"""Seconds for one photo once warm, and then for each of the batches."""


def timed(call: Callable[[list[Path]], Any], batches: list[list[Path]]) -> Timings:
    seconds = []
    for files in (batches[0][-2:], batches[0][:1], *batches):
        start = time.perf_counter()
        call(files)
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


def peer(batches: list[list[Path]]) -> Timings:
    import torch
    from PIL import Image
    from torchvision.models.detection import maskrcnn_resnet50_fpn
    from torchvision.transforms.functional import to_tensor

    from ioid.models.precision import choose_device

    runtime.reuse_memory()
    device = choose_device()
    model = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None, box_detections_per_img=20).eval().to(device)

    @torch.inference_mode()
    def call(files: list[Path]) -> None:
        for file in files:
            model([to_tensor(Image.open(file).convert("RGB")).to(device)])[0]["masks"].cpu()

    return timed(call, batches)


def python_api(batches: list[list[Path]]) -> Timings:
    predictor = ioid.load()
    return timed(lambda files: [found.to_coco() for found in predictor(files)], batches)


def pyfunc(batches: list[list[Path]]) -> Timings:
    import mlflow
    import pandas as pd

    model = mlflow.pyfunc.load_model(URI)
    return timed(lambda files: model.predict(pd.DataFrame({"image": [f.read_bytes() for f in files]})), batches)


def rest(batches: list[list[Path]]) -> Timings:
    with _server() as url:

        def call(files: list[Path]) -> None:
            rows = [{"image": base64.b64encode(file.read_bytes()).decode()} for file in files]
            requests.post(url, json={"dataframe_records": rows}, timeout=600).raise_for_status()

        return timed(call, batches)


def publish(folder: str) -> None:
    from mlflow import MlflowClient

    from ioid import registry
    from ioid.saved import STARTER, SavedModel

    run = MlflowClient().create_run(MlflowClient().create_experiment("benchmark", f"{folder}/artifacts"))
    registry.publish(SavedModel.read(STARTER), "starter", run.info.run_id, {})


def command(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([IOID, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


@contextmanager
def _server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"mlflow models serve -m {URI} --env-manager local --host 127.0.0.1 --port {port} --timeout 600"
    variables = os.environ | {"PATH": f"{IOID.parent}{os.pathsep}{os.environ['PATH']}"}
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(serve.split(), env=variables, start_new_session=True, **quiet) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/invocations"
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def _fresh(function: Callable[[Any], Any], argument: Any) -> Any:
    """In a process of its own, so that no interface inherits the settings of another."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, argument).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=200, help="the large batch; the small one is a tenth of it")
    large = parser.parse_args().photos
    environment.prepare()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        _fresh(publish, folder)
        files = link_photos(Path(folder, "photos"), large)
        batches = [files[: large // 10], files]
        one, several = _fresh(peer, [files[:PEER_PHOTOS]])
        rate = PEER_PHOTOS / several
        rates = " | ".join(f"Photos a second, over {len(batch)}" for batch in batches)
        print(f"| Interface | One photo, s | {rates} | Against the peer |")
        print(f"|---|---|---|---|---|\n| Mask R-CNN R50, the peer | {one:.2f} | {rate:.2f} | | |")

        def row(name: str, seconds: Timings) -> None:
            few, many = (len(batch) / time for batch, time in zip(batches, seconds[1:], strict=True))
            print(f"| {name} | {seconds[0]:.2f} | {few:.2f} | {many:.2f} | {many / rate:.1f}x |", flush=True)

        cold = [command("predict", *batch, "--out", f"{folder}/out") for batch in (files[:1], *batches)]
        row("`ioid predict`, from a cold process", cold)
        for name, interface in {"Python API": python_api, "MLflow pyfunc": pyfunc, "REST": rest}.items():
            row(name, _fresh(interface, batches))
    print(f"\n`ioid --help` takes {command('--help'):.2f} s, with Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
