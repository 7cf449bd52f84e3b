"""Textons: a vocabulary of 3 by 3 patches found by k-means (Varma and Zisserman, 2003)."""

from collections.abc import Iterable

import cv2
import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .stacking import Lookup

_SIDE = 3
_PATCHES_FROM_AN_IMAGE = 400
_ROUNDS = 30


def names(count: int) -> list[str]:
    return [f"texton {number + 1}" for number in range(count)]


def fit_vocabulary(images: Iterable[np.ndarray], count: int) -> np.ndarray:
    """The centres of `count` clusters of the images' patches, as (count, bands, 3, 3)."""
    rng, sampled = np.random.default_rng(0), []
    for image in images:
        windows = sliding_window_view(_padded(image), (_SIDE, _SIDE), axis=(0, 1))
        rows, columns = rng.integers(
            image.shape[:2], size=(max(count, _PATCHES_FROM_AN_IMAGE), 2)
        ).T
        sampled.append(windows[rows, columns])
    patches = np.concatenate(sampled)
    cv2.setRNGSeed(0)  # Each thread has a generator of its own.
    until = cv2.TERM_CRITERIA_MAX_ITER, _ROUNDS, 0
    labels = np.empty(len(patches), np.int32)
    flat = patches.reshape(len(patches), -1)
    _, _, centres = cv2.kmeans(flat, count, labels, until, 1, cv2.KMEANS_PP_CENTERS)
    return centres.reshape(count, *patches.shape[1:])


def one_hot(image: np.ndarray, vocabulary: np.ndarray) -> list[Lookup]:
    """A channel for each texton, which is 1 where that is the nearest to a pixel's patch."""
    bands = np.ascontiguousarray(_padded(image).transpose(2, 0, 1))
    return [Lookup(np.eye(len(vocabulary), dtype=np.float32), _nearest(bands, vocabulary))]


def _padded(image: np.ndarray) -> np.ndarray:
    return np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")


@numba.njit(cache=True, nogil=True)
def _nearest(bands: np.ndarray, vocabulary: np.ndarray) -> np.ndarray:
    height, width = bands.shape[1] - 2, bands.shape[2] - 2
    distances, least = np.empty(width, np.float32), np.empty(width, np.float32)
    words = np.zeros((height, width), np.int32)
    for row in range(height):
        nearest, least[:] = words[row], np.inf
        for texton in range(len(vocabulary)):
            distances[:] = 0
            for band in range(len(bands)):
                _add_distances(bands[band, row : row + _SIDE], vocabulary[texton, band], distances)
            for column in range(width):
                nearest[column] = texton if distances[column] < least[column] else nearest[column]
                least[column] = min(least[column], distances[column])
    return words


@numba.njit(cache=True, nogil=True, inline="always")
def _add_distances(lines: np.ndarray, patch: np.ndarray, distances: np.ndarray) -> None:
    for column in range(len(distances)):
        total = distances[column]
        for down in range(_SIDE):
            total += (
                (lines[down, column] - patch[down, 0]) ** 2
                + (lines[down, column + 1] - patch[down, 1]) ** 2
                + (lines[down, column + 2] - patch[down, 2]) ** 2
            )
        distances[column] = total
