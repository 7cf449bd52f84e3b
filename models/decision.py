"""Class scores to labels, at any size."""

import numba
import numpy as np


def best_labels(scores: np.ndarray, height: int, width: int) -> np.ndarray:
    """The best class of each pixel, after bilinear interpolation of (rows, columns, classes).

    The enlarged scores are never held in memory, so the cost is that of the labels alone.
    """
    rows, columns = _taps(scores.shape[0], height), _taps(scores.shape[1], width)
    return _best_labels(np.ascontiguousarray(scores, np.float32), *rows, *columns)


def _taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new position: the old ones on either side, and the weight of the second."""
    centres = ((np.arange(target) + 0.5) * (source / target) - 0.5).clip(0, source - 1)
    first = centres.astype(np.int64)
    return first, np.ceil(centres).astype(np.int64), (centres - first).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _best_labels(
    scores: np.ndarray,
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
            best = 0
            for label in range(1, scores.shape[2]):
                if scores[row, column, label] > scores[row, column, best]:
                    best = label
            coarse[row, column] = best
    labels = np.empty((len(above), len(left)), np.int32)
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
            labels[row, column] = best
    return labels
