"""Integral images over a grid of cells, and the node tests that read them.

Sums are fixed-point int32 that may wrap around. The sum of a rectangle is exact all the same, at
any image size, which float32 could not promise.
"""

from typing import NamedTuple

import numba
import numpy as np

LONGEST_SIDE = 255
"""Of a rectangle, in cells. With the two below, it keeps a rectangle's sum within int32."""
_UNIT = 4096
LARGEST_VALUE = 8

COARSE = 3
"""The stride, in cells, of what changes too slowly to be worth computing at each one."""

_SPOT_FIELDS = 5
NO_PLANE = -1
TEST_FIELDS = 10
"""A test is two windows, each of: plane, top, left, bottom, right. The sides are offsets from the
cell under test, and lie inside the window. Its response is the first window's mean, less the
second's unless that has NO_PLANE."""


class Integrals(NamedTuple):
    """One image's planes, as (planes, rows + 1, columns + 1)."""

    sums: np.ndarray

    @property
    def grid(self) -> tuple[int, int]:
        return self.sums.shape[1] - 1, self.sums.shape[2] - 1

    def write(self, planes: slice, cells: np.ndarray) -> None:
        """Set some planes from (rows, columns, planes)."""
        _integrate(np.ascontiguousarray(cells, np.float32), self.sums[planes])

    def read(self, planes: slice) -> np.ndarray:
        """Some planes as (rows, columns, planes)."""
        cells = np.diff(np.diff(self.sums[planes], axis=1), axis=2)
        return np.ascontiguousarray(cells.transpose(1, 2, 0), np.float32) / _UNIT

    def spots(self, stride: int = 1) -> np.ndarray:
        """A grid of cells, each as: where its image's sums start, rows, columns, row, column."""
        rows, columns = (centres(length, stride) for length in self.grid)
        spots = np.empty((len(rows), len(columns), _SPOT_FIELDS), np.int64)
        spots[..., :3] = 0, *self.grid
        spots[..., 3], spots[..., 4] = rows[:, None], columns
        return spots


def centres(length: int, stride: int) -> np.ndarray:
    """The middle of each stride along a line. The last stride may be cut short."""
    return np.minimum(np.arange(0, length, stride) + stride // 2, length - 1)


def root_means(
    sums: np.ndarray, spots: np.ndarray, planes: int, radii: tuple[int, ...]
) -> np.ndarray:
    """The first planes' means in squares around spots, as (planes * radii, spots).

    Their roots are taken, which brings histograms and energies much closer to Gaussian.
    """
    tests = np.full((planes, len(radii), TEST_FIELDS), NO_PLANE, np.int32)
    tests[..., 0] = np.arange(planes)[:, None]
    tests[..., 1:5] = np.outer(radii, (-1, -1, 1, 1))
    means = _responses(
        sums.ravel(), tests.reshape(-1, TEST_FIELDS), spots.reshape(-1, _SPOT_FIELDS)
    )
    return np.sqrt(means.clip(min=0, out=means), out=means)


@numba.njit(cache=True, nogil=True)
def _integrate(cells: np.ndarray, sums: np.ndarray) -> None:
    rows, columns, planes = cells.shape
    sums[:, 0] = 0
    for row in range(rows):
        for plane in range(planes):
            running = sums[plane, row + 1, 0] = 0
            for column in range(columns):
                value = min(max(cells[row, column, plane], -LARGEST_VALUE), LARGEST_VALUE)
                running += int(np.rint(value * _UNIT))
                sums[plane, row + 1, column + 1] = sums[plane, row, column + 1] + running


@numba.njit(cache=True, nogil=True, error_model="numpy")
def respond(
    sums: np.ndarray, test: np.ndarray, spots: np.ndarray, members: np.ndarray, out: np.ndarray
) -> None:
    """A test's response at some of the spots. A window ends at the image's border."""
    for at in range(len(members)):
        out[at] = 0
    for window, sign in ((0, 1), (TEST_FIELDS // 2, -1)):
        plane, up, back = test[window], test[window + 1], test[window + 2]
        down, ahead, weight = test[window + 3], test[window + 4], np.float32(sign / _UNIT)
        if plane == NO_PLANE:
            break
        for at in range(len(members)):
            # Unsigned indices spare numba its check for negative ones.
            spot = np.uint64(members[at])
            rows, columns = spots[spot, 1], spots[spot, 2]
            row, column = spots[spot, 3], spots[spot, 4]
            top, bottom = min(max(row + up, 0), rows - 1), min(max(row + down, 0), rows - 1) + 1
            left = min(max(column + back, 0), columns - 1)
            right = min(max(column + ahead, 0), columns - 1) + 1
            above = spots[spot, 0] + (plane * (rows + 1) + top) * (columns + 1)
            below = above + (bottom - top) * (columns + 1)
            total = np.int32(
                sums[np.uint64(below + right)]
                - sums[np.uint64(below + left)]
                - sums[np.uint64(above + right)]
                + sums[np.uint64(above + left)]
            )
            out[at] += weight * np.float32(total) / np.float32((bottom - top) * (right - left))


@numba.njit(cache=True, nogil=True)
def _responses(sums: np.ndarray, tests: np.ndarray, spots: np.ndarray) -> np.ndarray:
    responses, members = np.empty((len(tests), len(spots)), np.float32), np.arange(len(spots))
    for at in range(len(tests)):
        respond(sums, tests[at], spots, members, responses[at])
    return responses
