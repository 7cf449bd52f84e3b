"""A Gaussian model of each class, over every plane's mean in windows of several sizes.

A node test reads two planes at most, so trees are slow to gather weak evidence that is spread over
a hundred. The linear discriminant of these models gathers it, and votes beside the trees. It does
not feed them: they would all lean on it, and then all err alike.
"""

from typing import NamedTuple, Self

import numpy as np

from ..decision import probabilities
from .bank import Samples
from .integrals import COARSE, Integrals, root_means
from .planes import Layout
from .smoothing import enlarge

_RADII = (1, 3, 9, 27)
_SHRINKAGE = 0.02
# The models take overlapping windows for independent evidence, which makes them too sure.
_TEMPERATURE = 2
_DOUBT = 0.01


class Discriminant(NamedTuple):
    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(cls, samples: Samples, layout: Layout) -> Self:
        means = root_means(samples.sums, samples.spots, layout.spans.position.stop, _RADII)
        centre, scale = means.mean(axis=1, keepdims=True), means.std(axis=1, keepdims=True) + 1e-3
        means -= centre
        means /= scale
        sizes = np.bincount(samples.labels, minlength=layout.classes)
        totals = np.array([np.bincount(samples.labels, row, layout.classes) for row in means])
        centres = totals / np.maximum(sizes, 1)
        within = (means @ means.T - totals @ centres.T) / sizes.sum()
        weights = np.linalg.solve(within + _SHRINKAGE * np.eye(len(within)), centres)
        priors = np.log(np.maximum(sizes, 1e-30))
        biases = priors - ((centres / 2 + centre / scale) * weights).sum(axis=0)
        return cls((weights / scale).astype(np.float32), biases.astype(np.float32))

    def odds(self, integrals: Integrals) -> np.ndarray:
        """As (rows, columns, classes). They change slowly, so most cells are interpolated."""
        spots = integrals.spots(COARSE)
        means = root_means(integrals.sums, spots, len(self.weights) // len(_RADII), _RADII)
        coarse = probabilities((means.T @ self.weights + self.biases) / _TEMPERATURE) + _DOUBT
        return enlarge(coarse.reshape(*spots.shape[:2], -1), COARSE, integrals.grid)
