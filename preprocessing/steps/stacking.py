"""The channels of several steps, written into one array in one pass over it."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numba
import numpy as np

# A band of rows stays in the processor's cache while every part is written into it.
_BAND_BYTES = 2**18
_FEW_CHANNELS = 6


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
    parts = [part for each in steps for part in _parts(each)]
    counts = [(part.table if isinstance(part, Lookup) else part).shape[-1] for part in parts]
    sizes = {(part.entries if isinstance(part, Lookup) else part).shape[:2] for part in parts}
    if len(sizes) > 1:  # The kernels check no bounds.
        raise ValueError(f"The steps gave channels of different sizes: {sorted(sizes)}.")
    stacked = np.empty((*sizes.pop(), sum(counts)), np.float32)
    height = max(1, _BAND_BYTES // stacked[0].nbytes)
    for top in range(0, len(stacked), height):
        rows = slice(top, top + height)
        for part, first in zip(parts, accumulate(counts, initial=0), strict=False):
            if isinstance(part, Lookup):
                _paint(part.table, part.entries[rows], stacked[rows], first)
            else:
                _copy(part[rows], stacked[rows], first)
    return stacked


def _parts(derived: Derived) -> Sequence[np.ndarray | Lookup]:
    return (
        [np.ascontiguousarray(derived, np.float32)] if isinstance(derived, np.ndarray) else derived
    )


@numba.njit(cache=True, nogil=True)
def _copy(channels: np.ndarray, out: np.ndarray, first: int) -> None:
    """A few channels go along the row: a loop over so few would be mostly its own upkeep."""
    height, width, count = channels.shape
    for row in range(height):
        source, target = channels[row], out[row]
        if count <= _FEW_CHANNELS:
            for channel in range(count):
                for column in range(width):
                    target[column, np.uint64(first + channel)] = source[column, channel]
        else:
            for column in range(width):
                for channel in range(count):
                    target[column, np.uint64(first + channel)] = source[column, channel]


@numba.njit(cache=True, nogil=True)
def _paint(table: np.ndarray, entries: np.ndarray, out: np.ndarray, first: int) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            entry = np.uint32(entries[row, column])
            for channel in range(table.shape[1]):
                out[row, column, np.uint64(first + channel)] = table[entry, channel]
