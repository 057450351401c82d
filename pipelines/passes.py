"""A model's pass over many rows: a Ray Data pool with one copy of the model in each actor."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray
from tqdm import tqdm

from ioid import runtime
from pipelines import errors
from pipelines.compute import RayParams

if TYPE_CHECKING:
    from ioid.predictor import Predictor

Work = Callable[["Predictor", pa.Table], pa.Table]


def run(params: RayParams, model: Path, work: Work, table: pa.Table, block_rows: int, label: str) -> Iterator[pa.Table]:
    """What `work` makes of each block of `table`, in order. `model` is a folder on the driver's disk."""
    if not len(table):
        return
    files = {str(file.relative_to(model)): file.read_bytes() for file in model.rglob("*") if file.is_file()}
    table = table.combine_chunks()
    # Copies, since a slice would carry the whole table with it to an actor.
    blocks = [
        table.take([*range(start, min(start + block_rows, len(table)))]) for start in range(0, len(table), block_rows)
    ]
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    # Ray 2.61 deprecates the bound on restarts below, and has no other way to set it.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    dataset = ray.data.from_arrow(blocks).map_batches(
        _Actor,
        fn_constructor_args=([ray.put(files)], work, params),
        batch_size=block_rows,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=min(params.workers, len(blocks))),
        num_cpus=params.threads,
        num_gpus=int(params.gpu),
        # Without a bound, an image that crashes its process would be retried for ever.
        max_restarts=params.max_failures,
    )
    with errors.from_workers(), tqdm(desc=label, total=len(table), mininterval=5) as progress:
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            progress.update(min(block_rows, len(table) - progress.n))
            yield block


class _Actor:
    def __init__(self, files: list[Any], work: Work, params: RayParams) -> None:
        runtime.reuse_memory()
        with runtime.loading(), tempfile.TemporaryDirectory() as folder:
            import torch

            from ioid.predictor import Predictor
            from ioid.saved import SavedModel

            torch.set_num_threads(int(ray.get_runtime_context().get_assigned_resources()["CPU"]))
            for name, data in ray.get(files[0]).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            self.predictor = Predictor(SavedModel.read(folder).build(), torch.device("cuda" if params.gpu else "cpu"))
        self.work = work

    def __call__(self, block: pa.Table) -> pa.Table:
        return self.work(self.predictor, block)
