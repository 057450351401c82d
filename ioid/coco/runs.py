"""Checking RLE from a file. pycocotools trusts it, and loops for ever on runs that do not add up to the image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ioid.errors import InputError

_ZERO, _MORE, _NEGATIVE = ord("0"), 0x20, 0x10
_MAX_CHARACTERS = 7


def check_runs(counts: Any, pixels: int) -> None:
    """`counts` is a list of run lengths, or COCO's text for one."""
    if isinstance(counts, list):
        sound = all(isinstance(run, int | float) and run >= 0 for run in counts) and sum(map(int, counts)) == pixels
    else:
        sound = isinstance(counts, str) and covers([counts], [pixels])
    if not sound:
        raise InputError(f"the counts of a mask are damaged: they are not runs that add up to its {pixels} pixels")


def covers(texts: Sequence[str], pixels: Sequence[int]) -> bool:
    """Whether every text is runs that add up to its `pixels`. Many are checked far faster together than one by one."""
    parsed = _numbers(texts)
    if parsed is None:
        return False
    numbers, bounds = parsed
    totals = numbers[bounds[:-1]]
    numbers[bounds[:-1]] = 0
    lowest = totals.min()
    # After a text's first, each number is what its run adds to the one two places before.
    for parity in (0, 1):
        edges = (bounds + 1 - parity) // 2
        runs = _running_sum(numbers[parity::2])
        runs = runs[1:] - np.repeat(runs[edges[:-1]], np.diff(edges))
        totals += np.diff(_running_sum(runs)[edges])
        lowest = runs.min(initial=lowest)
    return bool(lowest >= 0) and totals.tolist() == list(pixels)


def _numbers(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray] | None:
    """All the numbers, and where those of each text begin and end. A number is five bits a character, lowest first."""
    codes = np.frombuffer("".join(texts).encode(), np.uint8) - _ZERO
    ends = _running_sum(np.array([len(text) for text in texts]))
    if not all(texts) or codes.max() >= 2 * _MORE or codes[ends[1:] - 1].max() >= _MORE:
        return None
    numbers = ((codes[codes < _MORE].view(np.int8) ^ _NEGATIVE) - _NEGATIVE).astype(np.int64)
    # Few characters are not the last of their number. Taken backwards, each brings the next lower bits.
    [places] = (codes >= _MORE).nonzero()
    owners, bits = places - np.arange(len(places)), codes[places] - _MORE
    for _ in range(_MAX_CHARACTERS):
        if not len(owners):
            return numbers, ends - np.searchsorted(places, ends)
        highest = np.append(owners[1:] != owners[:-1], True)
        numbers[owners[highest]] = numbers[owners[highest]] << 5 | bits[highest]
        owners, bits = owners[~highest], bits[~highest]
    return None


def _running_sum(values: np.ndarray) -> np.ndarray:
    """With a 0 in front."""
    sums = np.zeros(len(values) + 1, np.int64)
    np.cumsum(values, out=sums[1:])
    return sums
