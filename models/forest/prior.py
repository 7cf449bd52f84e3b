"""Which classes an image is likely to hold, by kernel ridge regression on a summary of it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .bank import Held
from .integrals import COARSE, Integrals, root_means
from .planes import Layout, width

_MOST_IMAGES = 1000
_RIDGES = (1e4, 10, 3, 1, 0.3, 0.1, 0.03)
_DOUBT = 0.05
_CHANCE_GAIN = 4
"""The error, in images' worth, that a ridge may save by luck alone."""


class Prior(NamedTuple):
    summaries: np.ndarray
    """Of the training images, times `scales`."""
    scales: np.ndarray
    weights: np.ndarray
    base_rates: np.ndarray
    """The share of the training images that hold each class."""

    @classmethod
    def fit(cls, images: Sequence[Held], layout: Layout) -> Self:
        # A mirrored copy would give away the image that is left out to choose the ridge.
        images = images[: min(_MOST_IMAGES, len({each.number for each in images}))]
        summaries = np.array([_summary(each.integrals, layout) for each in images])
        scales = 1 / (summaries.std(axis=0) + 1e-3)
        for span in (*(each.span for each in layout.families), layout.spans.spreads):
            scales[:, span] *= max(1, width(span)) ** -0.25
        summaries = (summaries * scales).reshape(len(images), -1)
        typical_distance = np.sqrt(2 * summaries.var(axis=0).sum()) + 1e-3
        summaries, scales = summaries / typical_distance, scales / typical_distance
        holds = np.array([np.isin(np.arange(layout.classes), each.labels) for each in images])
        base_rates = holds.mean(axis=0)
        weights = _ridge(_kernel(summaries, summaries), holds - base_rates)
        return cls(summaries, scales, weights, base_rates)

    def odds(self, integrals: Integrals, layout: Layout) -> np.ndarray:
        """A factor for each class. The trees already allow for a part of its base rate."""
        summary = (_summary(integrals, layout) * self.scales).reshape(1, -1)
        chances = (_kernel(summary, self.summaries)[0] @ self.weights + self.base_rates).clip(0, 1)
        return ((chances + _DOUBT) / np.sqrt(self.base_rates + _DOUBT)).astype(np.float32)


def _summary(integrals: Integrals, layout: Layout) -> np.ndarray:
    """Each plane's deviation, and its mean over the whole, the middle and each third."""
    spots = integrals.spots(COARSE)
    rows, columns = spots.shape[:2]
    cells = root_means(integrals.sums, spots, layout.spans.spreads.stop, (COARSE // 2,))
    cells = cells.reshape(-1, rows, columns)
    middle = cells[:, rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    thirds = (cells[:, at * rows // 3 : -(-(at + 1) * rows // 3)] for at in range(3))
    means = (part.mean(axis=(1, 2)) for part in (cells, middle, *thirds))
    return np.array([cells.std(axis=(1, 2)), *means])


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = [np.einsum("ij,ij->i", each, each) for each in (first, second)]
    return np.exp(np.minimum(2 * first @ second.T - np.add.outer(*lengths), 0), dtype=float)


def _ridge(kernel: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The most cautious weights that predict an image left out about as well as any.

    So if summaries tell nothing, the weights vanish.
    """
    values, vectors = np.linalg.eigh(kernel)
    fits = []
    for ridge in _RIDGES:
        inverse = vectors / (values + ridge) @ vectors.T
        weights = inverse @ targets
        fits.append((np.square(weights / inverse.diagonal()[:, None]).sum(), weights))
    least = min(error for error, _ in fits)
    return next(
        weights for error, weights in fits if error <= least * (1 + _CHANCE_GAIN / len(kernel))
    )
