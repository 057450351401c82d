"""Running a network on several photos at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")


def map_chunks(function: Callable[[list[T]], list[R]], items: Iterable[T], size: int, threads: int) -> Iterator[R]:
    """`function` over chunks of `items`, in order, with a bounded number in flight.

    Each thread computes on one core: at the size of one photo, that beats spreading each operator over all of them.
    """
    remaining = iter(items)
    chunks = iter(lambda: list(islice(remaining, size)), [])
    first = list(islice(chunks, 2))
    if len(first) < 2:
        # Nothing to run beside it, so it gets every core.
        yield from (result for chunk in first for result in function(chunk))
        return
    pending = deque[Future[list[R]]]()
    previous = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads, initializer=_use_one_core)
    try:
        for chunk in chain(first, chunks):
            pending.append(pool.submit(function, chunk))
            if len(pending) > 2 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(previous)


def _use_one_core() -> None:
    # A thread's first question makes torch apply the process's setting to it, which would undo the next line later.
    torch.get_num_threads()
    torch.set_num_threads(1)
