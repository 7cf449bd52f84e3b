"""From cells to pixels: smoothing and interpolation that stop at the edges of a guide."""

import numba
import numpy as np

from ..spreading import spread_across, spread_down

_FURTHEST = 10
"""How many cells a vote carries over a flat area."""
_SWEEPS = 2
_GUIDE_NOISE = 0.02


def smooth(cells: np.ndarray, guide: np.ndarray, strength: float) -> np.ndarray:
    """The recursive filter of the domain transform (Gastal and Oliveira, 2011).

    Both arrays are (rows, columns, any). A vote fades by 1/e over `strength` typical steps of the
    guide, so it spreads far over flat areas and hardly at all over an edge.
    """
    if not strength or min(cells.shape[:2]) < 2:
        return cells
    steps = [np.abs(np.diff(guide, axis=axis)) for axis in (0, 1)]
    typical = sum(each.mean(axis=(0, 1)) for each in steps) / 2 + np.float32(1e-4)
    down, across = (
        each @ (1 / (typical * strength * guide.shape[2])) + 1 / _FURTHEST for each in steps
    )
    smoothed = cells.copy()
    for sweep in range(_SWEEPS):
        spread_down(smoothed, np.exp(-(2**sweep) * down))
        spread_across(smoothed, np.exp(-(2**sweep) * across))
    return smoothed


def enlarge(cells: np.ndarray, side: int, size: tuple[int, ...]) -> np.ndarray:
    """Bilinear interpolation of (rows, columns, classes) between the centres of square cells."""
    unguided = [np.empty((*shape, 0), np.float32) for shape in (cells.shape[:2], size)]
    return enlarge_along(cells, side, *unguided)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def enlarge_along(
    cells: np.ndarray, side: int, cell_guide: np.ndarray, pixel_guide: np.ndarray
) -> np.ndarray:
    """The same, but of its four nearest cells a pixel favours those that look like it."""
    height, width, _ = pixel_guide.shape
    out = np.empty((height, width, cells.shape[2]), np.float32)
    lefts, rights, acrosses = _neighbours(width, side, cells.shape[1])
    tops, bottoms, downs = _neighbours(height, side, cells.shape[0])
    for y in range(height):
        top, bottom, down = tops[y], bottoms[y], downs[y]
        for x in range(width):
            left, right, across, pixel = lefts[x], rights[x], acrosses[x], pixel_guide[y, x]
            a = (1 - down) * (1 - across) * _likeness(pixel, cell_guide[top, left])
            b = (1 - down) * across * _likeness(pixel, cell_guide[top, right])
            c = down * (1 - across) * _likeness(pixel, cell_guide[bottom, left])
            d = down * across * _likeness(pixel, cell_guide[bottom, right])
            total = a + b + c + d
            for label in range(cells.shape[2]):
                out[y, x, label] = (
                    np.float32(a / total) * cells[top, left, label]
                    + np.float32(b / total) * cells[top, right, label]
                    + np.float32(c / total) * cells[bottom, left, label]
                    + np.float32(d / total) * cells[bottom, right, label]
                )
    return out


@numba.njit(inline="always")
def _likeness(pixel: np.ndarray, cell: np.ndarray) -> float:
    distance = _GUIDE_NOISE**2 * max(1, len(cell))
    for channel in range(len(cell)):
        distance += (pixel[channel] - cell[channel]) ** 2
    return 1 / distance


@numba.njit(cache=True, nogil=True)
def _neighbours(length: int, side: int, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel of a line: the cells on either side, and the weight of the second."""
    before, after = np.empty(length, np.uint64), np.empty(length, np.uint64)
    weights = np.empty(length)
    for pixel in range(length):
        place = min(max((pixel + 0.5) / side - 0.5, 0.0), cells - 1.0)
        before[pixel], after[pixel] = int(place), min(int(place) + 1, cells - 1)
        weights[pixel] = place - int(place)
    return before, after, weights
