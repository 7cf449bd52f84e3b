"""Textons: a vocabulary of 3 by 3 patches found by k-means (Varma and Zisserman, 2003)."""

from collections.abc import Iterable

import cv2
import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .stacking import Lookup

Line = tuple[float, float, float]
Patch = tuple[Line, Line, Line]
"""One band of a patch. Unlike an array's, a tuple's numbers stay in registers."""

_SIDE = 3
_PATCHES_FROM_AN_IMAGE = 400
_ROUNDS = 30


def names(count: int) -> list[str]:
    return [f"texton {number + 1}" for number in range(count)]


def fit_vocabulary(images: Iterable[np.ndarray], count: int) -> np.ndarray:
    """The centres of `count` clusters of the images' patches, as (count, bands, 3, 3)."""
    rng, sampled = np.random.default_rng(0), []
    for image in images:
        windows = sliding_window_view(_padded_bands(image), (_SIDE, _SIDE), axis=(1, 2))
        rows, columns = rng.integers(
            image.shape[:2], size=(max(count, _PATCHES_FROM_AN_IMAGE), 2)
        ).T
        sampled.append(windows[:, rows, columns].swapaxes(0, 1))
    patches = np.concatenate(sampled)
    cv2.setRNGSeed(0)  # Each thread has a generator of its own.
    until = cv2.TERM_CRITERIA_MAX_ITER, _ROUNDS, 0
    labels = np.empty(len(patches), np.int32)
    flat = patches.reshape(len(patches), -1)
    _, _, centres = cv2.kmeans(flat, count, labels, until, 1, cv2.KMEANS_PP_CENTERS)
    return centres.reshape(count, *patches.shape[1:])


def one_hot(image: np.ndarray, vocabulary: np.ndarray) -> list[Lookup]:
    """A channel for each texton, which is 1 where that is the nearest to a pixel's patch."""
    bands = _padded_bands(image)
    return [Lookup(np.eye(len(vocabulary), dtype=np.float32), _nearest(bands, vocabulary))]


def _padded_bands(image: np.ndarray) -> np.ndarray:
    """As (bands, height + 2, width + 2)."""
    return np.ascontiguousarray(np.pad(image.transpose(2, 0, 1), ((0, 0), (1, 1), (1, 1)), "edge"))


@numba.njit(cache=True, nogil=True)
def _nearest(bands: np.ndarray, vocabulary: np.ndarray) -> np.ndarray:
    """Two textons at a time, because reading the pixels takes as long as comparing them."""
    height, width = bands.shape[1] - 2, bands.shape[2] - 2
    words, least = np.zeros((height, width), np.int32), np.empty(width, np.float32)
    first, second = np.empty_like(least), np.empty_like(least)
    for row in range(height):
        nearest, least[:] = words[row], np.inf
        for one in range(0, len(vocabulary), 2):
            other = min(one + 1, len(vocabulary) - 1)
            first[:], second[:] = 0, 0
            for band in range(len(bands)):
                top, middle, bottom = bands[band, row], bands[band, row + 1], bands[band, row + 2]
                patches = _numbers(vocabulary[one, band]), _numbers(vocabulary[other, band])
                for column in range(width):
                    seen = _three(top, column), _three(middle, column), _three(bottom, column)
                    first[column] = _add_distance(first[column], seen, patches[0])
                    second[column] = _add_distance(second[column], seen, patches[1])
            for column in range(width):
                closer = min(first[column], second[column])
                word = other if second[column] < first[column] else one
                nearest[column] = word if closer < least[column] else nearest[column]
                least[column] = min(least[column], closer)
    return words


@numba.njit(cache=True, nogil=True)
def _three(line: np.ndarray, column: int) -> Line:
    return line[column], line[column + 1], line[column + 2]


@numba.njit(cache=True, nogil=True)
def _numbers(patch: np.ndarray) -> Patch:
    return _three(patch[0], 0), _three(patch[1], 0), _three(patch[2], 0)


@numba.njit(cache=True, nogil=True)
def _add_distance(total: float, seen: Patch, wanted: Patch) -> float:
    return (
        total
        + _distance(seen[0], wanted[0])
        + _distance(seen[1], wanted[1])
        + _distance(seen[2], wanted[2])
    )


@numba.njit(cache=True, nogil=True)
def _distance(seen: Line, wanted: Line) -> float:
    return (seen[0] - wanted[0]) ** 2 + (seen[1] - wanted[1]) ** 2 + (seen[2] - wanted[2]) ** 2
