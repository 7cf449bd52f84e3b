"""The recursive filter of the domain transform (Gastal and Oliveira, 2011), in place.

Each cell of (rows, columns, any) takes on part of its neighbour, in one direction and then back.
`weights` holds that part for each pair of neighbours.
"""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def spread_across(cells: np.ndarray, weights: np.ndarray) -> None:
    rows, columns, _ = cells.shape
    for row in range(rows):
        for column in range(columns - 1):
            _pull(cells, row, column + 1, row, column, weights[row, column])
        for column in range(columns - 2, -1, -1):
            _pull(cells, row, column, row, column + 1, weights[row, column])


@numba.njit(cache=True, nogil=True)
def spread_down(cells: np.ndarray, weights: np.ndarray) -> None:
    rows, columns, _ = cells.shape
    for row in range(rows - 1):
        for column in range(columns):
            _pull(cells, row + 1, column, row, column, weights[row, column])
    for row in range(rows - 2, -1, -1):
        for column in range(columns):
            _pull(cells, row, column, row + 1, column, weights[row, column])


@numba.njit(inline="always")
def _pull(cells: np.ndarray, y: int, x: int, from_y: int, from_x: int, weight: float) -> None:
    for at in range(cells.shape[2]):
        cells[y, x, at] += weight * (cells[from_y, from_x, at] - cells[y, x, at])
