"""The channels of several steps, written into one array in one pass over it."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

# A band of rows stays in the processor's cache while every part is written into it.
_BAND_BYTES = 2**18


class Lookup(NamedTuple):
    """Channels that many pixels share, which would cost more to spell out than to compute."""

    table: np.ndarray
    """(entries, channels)"""
    entries: np.ndarray
    """Each pixel's row of the table, as int32 of shape (height, width)."""


Derived = np.ndarray | Sequence[Lookup]
"""What a step gives."""


def stack(steps: Sequence[Derived]) -> np.ndarray:
    """As float32 of shape (height, width, channels)."""
    if len(steps) == 1 and isinstance(steps[0], np.ndarray):
        return steps[0]
    parts = [part for each in steps for part in _lookups(each)]
    count = sum(part.table.shape[1] for part in parts)
    stacked = np.empty((*parts[0].entries.shape, count), np.float32)
    rows = max(1, _BAND_BYTES // stacked[0].nbytes)
    for top in range(0, len(stacked), rows):
        band, first = stacked[top : top + rows], 0
        for table, entries in parts:
            _paint(table, entries[top : top + rows], band, first)
            first += table.shape[1]
    return stacked


def _lookups(derived: Derived) -> Sequence[Lookup]:
    if not isinstance(derived, np.ndarray):
        return derived
    height, width, count = derived.shape
    table = np.ascontiguousarray(derived, np.float32).reshape(-1, count)
    return [Lookup(table, np.arange(height * width, dtype=np.int32).reshape(height, width))]


@numba.njit(cache=True, nogil=True)
def _paint(table: np.ndarray, entries: np.ndarray, out: np.ndarray, first: int) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            entry = np.uint32(entries[row, column])
            for channel in range(table.shape[1]):
                out[row, column, np.uint64(first + channel)] = table[entry, channel]
