"""Process-wide settings. The commands and stages apply them; importing the library never does."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8


def reuse_memory() -> None:
    """Have glibc keep freed blocks. Otherwise each large tensor is mapped anew, and every page of it faults."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)
        # A thread's own arena cannot hold a block of over 64 MB, and is unmapped whenever it empties.
        libc.mallopt(M_ARENA_MAX, 1)


@contextmanager
def loading() -> Iterator[None]:
    """Spare the garbage collector the million lasting objects that importing torch and Transformers makes."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
