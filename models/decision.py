"""Class scores to labels, at any size."""

import numba
import numpy as np


def best_labels(scores: np.ndarray, height: int, width: int) -> np.ndarray:
    """The best class of each pixel, after bilinear interpolation of (rows, columns, classes).

    The enlarged scores are never held in memory, so the cost is that of the labels alone.
    """
    rows, columns = centres(scores.shape[0], height), centres(scores.shape[1], width)
    return best_ids(scores, rows, columns, np.arange(scores.shape[2], dtype=np.int32))


def best_ids(
    scores: np.ndarray, rows: np.ndarray, columns: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """The id of the best class at each of these fractional rows and columns."""
    scores = np.ascontiguousarray(scores, np.float32)
    return _best_ids(scores, ids, *_taps(rows), *_taps(columns))


def centres(source: int, target: int) -> np.ndarray:
    """Where the pixels of an axis of length `target` lie on one of length `source`."""
    return ((np.arange(target) + 0.5) * (source / target) - 0.5).clip(0, source - 1)


def probabilities(scores: np.ndarray) -> np.ndarray:
    """The softmax of (..., classes)."""
    # NumPy reduces a short last axis slowly, but takes along it and multiplies by it quickly.
    powers = scores - np.take_along_axis(scores, scores.argmax(axis=-1, keepdims=True), axis=-1)
    np.exp(powers, out=powers)
    powers /= np.einsum("...k->...", powers)[..., None]
    return powers


def best_probability(scores: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The highest class probability at each of these rows and columns, from 0 to 255."""
    (above, below, down), (left, right, across) = _taps(rows), _taps(columns)
    highest = 255 * probabilities(scores).max(axis=2)
    between = highest[:, left] + across * (highest[:, right] - highest[:, left])
    levels = np.empty((len(rows), len(columns)), np.uint8)
    for row, (top, bottom, weight) in enumerate(zip(above, below, down, strict=True)):
        levels[row] = np.rint(between[top] + weight * (between[bottom] - between[top]))
    return levels


def _taps(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each position: the whole ones on either side, and the weight of the second."""
    first = positions.astype(np.int64)
    return first, np.ceil(positions).astype(np.int64), (positions - first).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _best_ids(
    scores: np.ndarray,
    ids: np.ndarray,
    above: np.ndarray,
    below: np.ndarray,
    down: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    across: np.ndarray,
) -> np.ndarray:
    coarse = np.empty(scores.shape[:2], np.int32)
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            best, top_score = 0, scores[row, column, 0]
            for label in range(1, scores.shape[2]):
                if scores[row, column, label] > top_score:
                    best, top_score = label, scores[row, column, label]
            coarse[row, column] = best
    labels = np.empty((len(above), len(left)), ids.dtype)
    for row in range(len(above)):
        top, bottom = above[row], below[row]
        for column in range(len(left)):
            near, far = left[column], right[column]
            best = coarse[top, near]
            # A class that wins at all four corners wins between them.
            if not best == coarse[top, far] == coarse[bottom, near] == coarse[bottom, far]:
                highest = -np.inf
                for label in range(scores.shape[2]):
                    upper, lower = scores[top, near, label], scores[bottom, near, label]
                    upper += across[column] * (scores[top, far, label] - upper)
                    lower += across[column] * (scores[bottom, far, label] - lower)
                    score = upper + down[row] * (lower - upper)
                    if score > highest:
                        highest, best = score, label
            labels[row, column] = ids[best]
    return labels
