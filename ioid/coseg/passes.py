"""One pass over a group's photos."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from tqdm import tqdm

from ioid import parallel

T = TypeVar("T")
R = TypeVar("R")


def each(function: Callable[[T], R], items: Sequence[T], title: str) -> list[R]:
    """`function` of each item, without gradients, on as many threads as torch may use."""
    results = parallel.map_chunks(
        torch.no_grad()(lambda chunk: [function(chunk[0])]), items, 1, torch.get_num_threads()
    )
    return list(tqdm(results, title, len(items), leave=False, unit="photo", delay=2, disable=None))
