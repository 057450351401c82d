"""Joins and grouped operations on NumPy arrays, for tables too long for a Python loop."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray


def to_numpy(column: Column) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


def positions(values: Column, among: Column) -> np.ndarray:
    """Where each of `values` first stands in `among`, or -1."""
    return to_numpy(pc.index_in(values, value_set=among).fill_null(-1))


def offsets(groups: np.ndarray, count: int) -> np.ndarray:
    """The `count + 1` bounds of the runs in sorted group numbers."""
    return np.concatenate([[0], np.bincount(groups, minlength=count).cumsum()])


def nest(values: Column, groups: np.ndarray, count: int) -> pa.ListArray:
    """One list of `values` for each of `count` groups. `groups` is sorted."""
    flat = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    return pa.ListArray.from_arrays(pa.array(offsets(groups, count), pa.int32()), flat)


def expand(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with `starts[i] <= j < stops[i]`, as two arrays."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + np.repeat(starts - lengths.cumsum() + lengths, lengths)


def join(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with `left[i] == right[j]`, as two arrays, ordered by i and then j."""
    order = np.argsort(right, kind="stable")
    keys = right[order]
    i, j = expand(np.searchsorted(keys, left, "left"), np.searchsorted(keys, left, "right"))
    return i, order[j]


def group_max(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The largest of each group's values, which are not negative. An empty group gets 0."""
    largest = np.zeros(count, values.dtype)
    np.maximum.at(largest, groups, values)
    return largest


def group_rank(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value's place within its group, 0 for the largest. Ties keep their order."""
    order = np.lexsort((-values, groups))
    starts = offsets(groups, 0)
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.arange(len(values)) - starts[groups[order]]
    return ranks


def repeats(*keys: np.ndarray) -> np.ndarray:
    """Whether each row has the same `keys` as an earlier one."""
    order = np.lexsort(keys[::-1])
    repeated = np.zeros(len(order), bool)
    repeated[order[1:]] = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
    return repeated
