"""SLIC superpixels (Achanta and others, 2012), each painted in its mean colour."""

import math

import numba
import numpy as np

from .cielab import to_lab
from .regions import connected, run_starts

_ROUNDS = 5
# The centres settle as well on some of the rows, if each round takes other ones.
_ROWS_IN_A_CELL = 4
_SMALLEST_SHARE = 0.5


def slic(image: np.ndarray, count: int, compactness: float) -> np.ndarray:
    """About `count` connected regions of a (height, width, bands) image, numbered from 0."""
    height, width, bands = image.shape
    # Compactness is set against Lab's range of 100.
    colours = to_lab(image) if bands == 3 else 100 * image.clip(0, 1)
    planes = np.ascontiguousarray(np.moveaxis(colours, 2, 0), np.float32)
    side = max(1.0, math.sqrt(height * width / count))
    rows, columns = (max(1, round(length / side)) for length in (height, width))
    cell_of = np.arange(width, dtype=np.int32) * columns // width
    clusters = _cluster(planes, rows, cell_of, np.float32(compactness / side))
    return connected(clusters, planes, _SMALLEST_SHARE * height * width / (rows * columns))


@numba.njit(cache=True, nogil=True)
def _cluster(planes: np.ndarray, rows: int, cell_of: np.ndarray, weight: np.float32) -> np.ndarray:
    """k-means from a grid. A centre is its colours, then its row and column times `weight`."""
    bands, height, width = planes.shape
    labels, columns = np.empty((height, width), np.int32), cell_of[-1] + 1
    for row in range(height):
        for column in range(width):
            labels[row, column] = cell_of[column] + row * rows // height * columns
    centres = np.zeros((rows * columns, bands + 2), np.float32)
    stride = max(1, height // rows // _ROWS_IN_A_CELL)
    for turn in range(_ROUNDS + 1):
        _move_centres(planes, labels, centres, weight, turn % stride, stride)
        following, every = ((turn + 1) % stride, stride) if turn < _ROUNDS else (0, 1)
        _assign(planes, centres, cell_of, weight, following, every, labels)
    return labels


@numba.njit(cache=True, nogil=True, fastmath=True)
def _assign(
    planes: np.ndarray,
    centres: np.ndarray,
    cell_of: np.ndarray,
    weight: np.float32,
    first: int,
    stride: int,
    labels: np.ndarray,
) -> None:
    """Give each pixel the nearest of the centres of the nine cells around it.

    Those centres are spread out along a row, so that every loop below runs its whole width.
    """
    bands, height, width = planes.shape
    columns = cell_of[-1] + 1
    rows = len(centres) // columns
    # By a row of cells modulo 3, and by a step to the left, none or to the right.
    names = np.empty((3, 3, width), np.int32)
    spread = np.empty((3, 3, bands + 2, width), np.float32)
    nearest, distances = np.empty(width, np.float32), np.empty(width, np.float32)
    ready = 0
    for row in range(first, height, stride):
        own, best = row * rows // height, labels[row]
        while ready < min(own + 2, rows):
            _spread(centres, ready * columns, cell_of, weight, names[ready % 3], spread[ready % 3])
            ready += 1
        nearest[:] = np.finfo(np.float32).max
        down = np.float32(row) * weight
        for cells in range(max(own - 1, 0), min(own + 2, rows)):
            for step in range(3):
                name, centre = names[cells % 3, step], spread[cells % 3, step]
                for column in range(width):
                    distances[column] = (centre[-2, column] - down) ** 2 + centre[-1, column]
                for band in range(bands):
                    for column in range(width):
                        distances[column] += (planes[band, row, column] - centre[band, column]) ** 2
                for column in range(width):
                    is_nearer, other, held = (
                        distances[column] < nearest[column],
                        name[column],
                        best[column],
                    )
                    best[column] = other if is_nearer else held
                    nearest[column] = min(distances[column], nearest[column])


@numba.njit(cache=True, nogil=True)
def _spread(
    centres: np.ndarray,
    leftmost: int,
    cell_of: np.ndarray,
    weight: np.float32,
    names: np.ndarray,
    spread: np.ndarray,
) -> None:
    """A row of centres for each column, with their squared distance in place of their column."""
    for step in range(3):
        for column in range(len(cell_of)):
            name = leftmost + min(max(cell_of[column] + step - 1, 0), cell_of[-1])
            names[step, column] = name
            for part in range(centres.shape[1] - 1):
                spread[step, part, column] = centres[name, part]
            spread[step, -1, column] = (centres[name, -1] - np.float32(column) * weight) ** 2


@numba.njit(cache=True, nogil=True)
def _move_centres(
    planes: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    weight: np.float32,
    first: int,
    stride: int,
) -> None:
    bands, height, width = planes.shape
    sums, areas = np.zeros(centres.shape), np.zeros(len(centres))
    for row in range(first, height, stride):
        for column in range(width):
            label = np.uint32(labels[row, column])
            areas[label] += 1
            sums[label, bands] += row * weight
            sums[label, bands + 1] += column * weight
            for band in range(bands):
                sums[label, band] += planes[band, row, column]
    for centre in range(len(centres)):
        for part in range(bands + 2 if areas[centre] else 0):
            centres[centre, part] = sums[centre, part] / areas[centre]


@numba.njit(cache=True, nogil=True)
def paint_means(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The image, with each pixel replaced by the mean of its region."""
    bands, flat, values = image.shape[2], regions.ravel(), image.ravel()
    starts = run_starts(flat, regions.shape[1])
    sums = np.zeros((flat.max() + 1, bands + 1))
    for run in range(len(starts) - 1):
        sums[flat[starts[run]], bands] += starts[run + 1] - starts[run]
        for band in range(bands):
            total = np.float32(0)
            for pixel in range(starts[run], starts[run + 1]):
                total += values[np.uint64(pixel * bands + band)]
            sums[flat[starts[run]], band] += total
    means = np.empty((len(sums), bands), np.float32)
    for region in range(len(sums)):
        for band in range(bands):
            means[region, band] = sums[region, band] / max(sums[region, bands], 1)
    painted = np.empty((flat.size, bands), np.float32)
    for band in range(bands):
        for pixel in range(flat.size):
            painted[pixel, band] = means[np.uint32(flat[pixel]), band]
    return painted.reshape(image.shape)
