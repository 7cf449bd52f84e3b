"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002), with scikit-image's codes."""

import math
from functools import cache

import numba
import numpy as np

from ..images import to_grey
from ..options import LbpMethod

_MOST_POINTS_IN_A_TABLE = 16


def lbp_channel(image: np.ndarray, points: int, radius: float, method: LbpMethod) -> np.ndarray:
    """The LBP code of each pixel's 8-bit brightness, as (height, width, 1) from 0 to 1."""
    grey = np.rint(to_grey(image).clip(0, 1) * 255).astype(np.uint8)
    highest = {"uniform": points + 1, "nri_uniform": points * (points - 1) + 2}
    scale = np.float32(1 / highest.get(method, 2**points - 1))
    return (local_binary_pattern(grey, points, radius, method).astype(np.float32) * scale)[
        ..., None
    ]


def local_binary_pattern(
    grey: np.ndarray, points: int = 8, radius: float = 1.0, method: LbpMethod = "default"
) -> np.ndarray:
    """The int32 code of each pixel of a (height, width) image.

    Bit `i` of the default code is set where the `i`th of `points` neighbours on a circle is at
    least as bright as the pixel. The image is black beyond its border.
    """
    angles = 2 * np.pi * np.arange(points) / points
    row_offsets = np.round(-radius * np.sin(angles), 5)
    column_offsets = np.round(radius * np.cos(angles), 5)
    is_tabled = method != "default" and points <= _MOST_POINTS_IN_A_TABLE
    table = _recoding_table(points, method) if is_tabled else np.empty(0, np.int32)
    codes = np.zeros(grey.shape, np.int32)
    _compare_neighbours(grey, row_offsets, column_offsets, table, codes)
    return codes if is_tabled or method == "default" else _recode(codes, points, method)


@numba.njit(cache=True, nogil=True)
def _compare_neighbours(
    grey: np.ndarray,
    row_offsets: np.ndarray,
    column_offsets: np.ndarray,
    table: np.ndarray,
    codes: np.ndarray,
) -> None:
    # Flat areas are full of ties, which rounding decides. So every weight and product here is
    # formed in float64 from the pixel's absolute position, as the reference forms it.
    height, width = grey.shape
    margin = math.ceil(column_offsets[0]) + 1
    # Only the rows in reach are held in float64, so that they stay in the processor's cache.
    ring = np.zeros((2 * margin + 1, width + 2 * margin), np.float64)
    positions = np.arange(width).reshape(1, -1) + column_offsets.reshape(-1, 1)
    column_weights = positions - np.floor(positions)
    for row in range(-margin, height):
        _enter(grey, row + margin, ring[(row + margin) % len(ring), margin:])
        if row < 0:
            continue
        centre, code = ring[row % len(ring), margin:], codes[row]
        for point in range(len(row_offsets)):
            top = math.floor(row + row_offsets[point])
            down, across = row + row_offsets[point] - top, column_weights[point]
            left = margin + math.floor(column_offsets[point])
            above, below = ring[top % len(ring), left:], ring[(top + 1) % len(ring), left:]
            bit = np.int32(1 << point)
            if down == 0 and column_offsets[point] % 1 == 0:  # It lies on a pixel.
                for column in range(width):
                    code[column] |= bit * (above[column] >= centre[column])
                continue
            for column in range(width):
                right = across[column]
                upper = (1 - right) * above[column] + right * above[column + 1]
                lower = (1 - right) * below[column] + right * below[column + 1]
                code[column] |= bit * ((1 - down) * upper + down * lower >= centre[column])
        for column in range(width if len(table) else 0):
            code[column] = table[np.uint32(code[column])]


@numba.njit(cache=True, nogil=True)
def _enter(grey: np.ndarray, row: int, line: np.ndarray) -> None:
    for column in range(grey.shape[1]):
        line[column] = grey[row, column] if row < len(grey) else 0


@cache
def _recoding_table(points: int, method: LbpMethod) -> np.ndarray:
    return _recode(np.arange(2**points, dtype=np.int32), points, method)


def _recode(codes: np.ndarray, points: int, method: LbpMethod) -> np.ndarray:
    all_ones = 2**points - 1

    def rotated(bits: np.ndarray) -> np.ndarray:
        return bits >> 1 | (bits & 1) << (points - 1)

    if method == "ror":
        least = codes
        for _ in range(points - 1):
            codes = rotated(codes)
            least = np.minimum(least, codes)
        return least
    ones = np.bitwise_count(codes).astype(np.int32)
    is_uniform = np.bitwise_count(codes ^ rotated(codes)) <= 2
    if method == "uniform":
        return np.where(is_uniform, ones, points + 1)
    # A uniform pattern is one run of ones: it is numbered by its length and by where it starts.
    before_start = ~codes & rotated(codes)
    turn = points - 1 - np.bitwise_count(before_start - 1).astype(np.int32)
    numbered = np.where(
        codes == all_ones, points * (points - 1) + 1, 1 + (ones - 1) * points + turn
    )
    return np.where(is_uniform, numbered * (codes != 0), points * (points - 1) + 2)
