"""Clusters of pixels made into connected regions. The work is done on runs, not on pixels."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def connected(clusters: np.ndarray, planes: np.ndarray, least_area: float) -> np.ndarray:
    """The connected pieces of (height, width) clusters, numbered from 0.

    A piece below `least_area` joins the neighbour that is closest to it in the mean of `planes`,
    which is (bands, height, width).
    """
    flat = clusters.reshape(-1)
    starts = run_starts(flat, clusters.shape[1])
    neighbours = _touching(starts, clusters.shape[1])
    colours = planes.reshape(len(planes), -1)
    parents = np.arange(len(starts) - 1, dtype=np.uint32)
    # A piece's root holds the sum of each band, and then its area.
    sums = np.zeros((len(parents), len(planes) + 1), np.float32)
    regions = _run_of_each_pixel(starts)
    for run in range(len(parents)):
        sums[run, -1] = starts[run + 1] - starts[run]
    for band in range(len(planes)):
        for pixel in range(flat.size):
            sums[np.uint32(regions[pixel]), band] += colours[band, pixel]
    for pair in range(len(neighbours)):
        one, other = neighbours[pair, 0], neighbours[pair, 1]
        if flat[starts[one]] == flat[starts[other]]:
            _join(parents, sums, one, other)
    while len(neighbours):
        neighbours = _absorb(parents, sums, neighbours, least_area)
    numbers, count = np.empty(len(parents), np.int32), 0
    for run in range(len(parents)):
        root = _root(parents, run)
        numbers[run] = count if root == run else numbers[root]
        count += root == run
    for pixel in range(flat.size):
        regions[pixel] = numbers[np.uint32(regions[pixel])]
    return regions.reshape(clusters.shape)


@numba.njit(cache=True, nogil=True)
def run_starts(flat: np.ndarray, width: int) -> np.ndarray:
    """Where each run of one value within a row starts, and then where the last one ends."""
    starts, count = np.empty(flat.size + 1, np.int32), 0
    for first in range(0, flat.size, width):
        starts[count], count = first, count + 1
        row = flat[first : first + width]
        for column in range(width - 1):
            starts[np.uint64(count)] = first + column + 1
            count += row[column] != row[column + 1]
    starts[count] = flat.size
    return starts[: count + 1]


@numba.njit(cache=True, nogil=True)
def _run_of_each_pixel(starts: np.ndarray) -> np.ndarray:
    """Runs are short, so a loop over each one's pixels would mostly be a mispredicted branch."""
    runs, run = np.zeros(starts[-1], np.int32), 0
    for start in starts[1:-1]:
        runs[start] = 1
    for pixel in range(len(runs)):
        runs[pixel] = run = run + runs[pixel]
    return runs


@numba.njit(cache=True, nogil=True)
def _touching(starts: np.ndarray, width: int) -> np.ndarray:
    """Pairs of runs that lie side by side, or one above the other."""
    neighbours, pairs, above, row_end = np.empty((3 * len(starts), 2), np.uint32), 0, 0, 0
    for run in range(len(starts) - 1):
        if starts[run] == row_end:
            row_end += width
        else:
            neighbours[pairs, 0], neighbours[pairs, 1], pairs = run - 1, run, pairs + 1
        while starts[above] + width < starts[run + 1]:
            neighbours[pairs, 0], neighbours[pairs, 1], pairs = above, run, pairs + 1
            if starts[above + 1] + width > starts[run + 1]:
                break
            above += 1
    return neighbours[:pairs]


@numba.njit(cache=True, nogil=True)
def _absorb(
    parents: np.ndarray, sums: np.ndarray, neighbours: np.ndarray, least_area: float
) -> np.ndarray:
    """Join each small piece to its likest neighbour. Gives the pairs that held a small one."""
    likest, gaps = np.full(len(parents), -1, np.int32), np.full(len(parents), np.inf, np.float32)
    kept = 0
    for pair in range(len(neighbours)):
        one, other = _root(parents, neighbours[pair, 0]), _root(parents, neighbours[pair, 1])
        if one == other or min(sums[one, -1], sums[other, -1]) >= least_area:
            continue
        neighbours[kept, 0], neighbours[kept, 1], kept = one, other, kept + 1
        gap = np.float32(0)
        for band in range(sums.shape[1] - 1):
            gap += (sums[one, band] / sums[one, -1] - sums[other, band] / sums[other, -1]) ** 2
        for piece, neighbour in ((one, other), (other, one)):
            if sums[piece, -1] < least_area and not gap >= gaps[piece]:
                likest[piece], gaps[piece] = neighbour, gap
    for piece in range(len(likest)):
        if likest[piece] >= 0 and sums[_root(parents, piece), -1] < least_area:
            _join(parents, sums, piece, likest[piece])
    return neighbours[:kept]


@numba.njit(cache=True, nogil=True)
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@numba.njit(cache=True, nogil=True)
def _join(parents: np.ndarray, sums: np.ndarray, one: int, other: int) -> None:
    """The earlier root stays, so a root comes before all the runs of its piece."""
    one, other = _root(parents, one), _root(parents, other)
    if one != other:
        parents[max(one, other)] = min(one, other)
        for part in range(sums.shape[1]):
            sums[min(one, other), part] += sums[max(one, other), part]
