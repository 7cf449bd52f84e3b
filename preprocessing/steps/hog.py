"""Histograms of oriented gradients (Dalal and Triggs, 2005), stacked over three cell sizes."""

import math

import numba
import numpy as np

from ..images import to_grey
from .stacking import Lookup

SCALES = ((5, 6), (20, 6), (40, 12))
"""The side of a cell in pixels, and its number of bins."""

CHANNELS = tuple(
    f"cell {side} {corner} {180 * at // bins}"
    for side, bins in SCALES
    for corner in ("top left", "top right", "bottom left", "bottom right")
    for at in range(bins)
)

_FINEST_BINS = math.lcm(*(bins for _, bins in SCALES))
_FINEST_SIDE = math.gcd(*(side for side, _ in SCALES))
_EPSILON = 1e-5


def stacked_hog(image: np.ndarray) -> list[Lookup]:
    """Gradient histograms from 0 to 1. At each of three scales, a pixel takes its nearest block."""
    finest, scales = _finest_histograms(to_grey(image)), []
    for side, bins in SCALES:
        blocks = _blocks(finest, side, bins)
        rows, columns = (_nearest_blocks(length, side) for length in image.shape[:2])
        entries = rows[:, None] * blocks.shape[1] + columns
        scales.append(Lookup(blocks.reshape(-1, 4 * bins), entries))
    return scales


def _blocks(finest: np.ndarray, side: int, bins: int) -> np.ndarray:
    """Each 2 by 2 cells as one vector of unit length, as in scikit-image's `L2` blocks."""
    cells = _merge(finest, side // _FINEST_SIDE, bins) / np.float32(side * side)
    blocks = np.dstack([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]])
    return blocks / np.sqrt(np.einsum("ijk,ijk->ij", blocks, blocks) + _EPSILON**2)[..., None]


def _nearest_blocks(length: int, side: int) -> np.ndarray:
    last = max(0, math.ceil(length / side) - 2)
    return ((np.arange(length, dtype=np.int32) - side // 2) // side).clip(0, last)


@numba.njit(cache=True, nogil=True)
def _finest_histograms(grey: np.ndarray) -> np.ndarray:
    height, width = grey.shape
    shape = -(-height // _FINEST_SIDE), -(-width // _FINEST_SIDE), _FINEST_BINS
    histograms = np.zeros(shape, np.float32)
    edges = np.arange(_FINEST_BINS) * (math.pi / _FINEST_BINS)
    sines, cosines = (
        np.sin(edges).astype(np.float32),
        np.sin(math.pi / 2 - edges).astype(np.float32),
    )
    across, down = np.zeros(width, np.float32), np.zeros(width, np.float32)
    bins = np.empty(width, np.int32)
    for row in range(height):
        for column in range(width):
            rise = grey[row + 1, column] - grey[row - 1, column] if 0 < row < height - 1 else 0
            run = grey[row, column + 1] - grey[row, column - 1] if 0 < column < width - 1 else 0
            down[column] = abs(rise)
            across[column] = abs(run) if rise == 0 else run if rise > 0 else -run
            bins[column] = 0
        # Counting the bin edges that a direction has passed is many times quicker than atan2.
        for edge in range(1, _FINEST_BINS):
            for column in range(width):
                bins[column] += down[column] * cosines[edge] >= across[column] * sines[edge]
        for column in range(width):
            magnitude = math.sqrt(down[column] ** 2 + across[column] ** 2)
            histograms[row // _FINEST_SIDE, column // _FINEST_SIDE, bins[column]] += magnitude
    return histograms


@numba.njit(cache=True, nogil=True)
def _merge(finest: np.ndarray, factor: int, bins: int) -> np.ndarray:
    """Coarser cells and bins. An image too small for one block gets empty cells."""
    rows, columns, _ = finest.shape
    cells = np.zeros((max(2, -(-rows // factor)), max(2, -(-columns // factor)), bins), np.float32)
    for row in range(rows):
        for column in range(columns):
            cell = cells[row // factor, column // factor]
            for at in range(_FINEST_BINS):
                cell[at * bins // _FINEST_BINS] += finest[row, column, at]
    return cells
