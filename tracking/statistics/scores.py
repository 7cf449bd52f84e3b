"""A score on a split, and what it would be without each group of images: a jackknife."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np


@dataclass(frozen=True)
class Tally:
    """Pixels, as (groups, classes). An image that belongs to no group is a group of its own."""

    hits: np.ndarray
    true: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, groups: Sequence[str], classes: int) -> Self:
        """From rows of image, true class, predicted class and pixels, and each image's group."""
        names, group_of = np.unique(groups, return_inverse=True)
        image, true, predicted, pixels = counts.T

        def summed(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
            cells = np.bincount(group_of[image] * classes + labels, weights, len(names) * classes)
            return cells.reshape(len(names), classes)

        truth = summed(true, pixels)
        scored = truth.any(axis=1)  # A group that is wholly ignored is no evidence.
        hits = summed(true, pixels * (true == predicted))
        return cls(hits[scored], truth[scored], summed(predicted, pixels)[scored])

    def always(self, label: int) -> Self:
        """The tally of a model that predicts this class everywhere."""
        chosen = np.arange(self.true.shape[1]) == label
        return type(self)(self.true * chosen, self.true, np.outer(self.true.sum(axis=1), chosen))

    @property
    def totals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.hits.sum(axis=0), self.true.sum(axis=0), self.predicted.sum(axis=0)


class Measure(NamedTuple):
    """Mean IoU or mean Dice, over the classes that the truth holds, or over some of them."""

    kind: Literal["miou", "dice"] = "miou"
    labels: tuple[int, ...] = ()

    def by_class(self, hits: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """NaN for a class that the truth lacks."""
        whole = (true + predicted) / 2 if self.kind == "dice" else true + predicted - hits
        return np.divide(hits, whole, out=np.full(hits.shape, np.nan), where=true > 0)

    def score(self, tally: Tally) -> float:
        return float(self._mean(*tally.totals))

    def without_each_group(self, tally: Tally) -> np.ndarray:
        """A class that leaves with its only group leaves the mean too, as it would in a real split.

        Holding it at its value instead would claim that it has no noise at all.
        """
        hits, true, predicted = tally.totals
        return self._mean(hits - tally.hits, true - tally.true, predicted - tally.predicted)

    def _mean(self, *counts: np.ndarray) -> np.ndarray:
        scores = self.by_class(*counts)[..., list(self.labels) or slice(None)]
        with np.errstate(invalid="ignore"):
            return np.nansum(scores, axis=-1) / np.isfinite(scores).sum(axis=-1)
