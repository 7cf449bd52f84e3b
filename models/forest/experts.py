"""How trees combine: as a mixture of experts, or as a product of them."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from .integrals import Integrals
from .planes import Layout
from .tree import Tree

# The chance that a tree leaves to a class which its leaf never saw. At 0, one tree could veto all.
_DOUBT = {"product": 0.03, "mixture": 1e-3}


class Expert(NamedTuple):
    tree: Tree
    votes: np.ndarray
    """What each of its leaves' shares adds to a tally."""

    @classmethod
    def of(cls, tree: Tree, layout: Layout) -> Self:
        is_product = layout.options.experts == "product"
        return cls(tree, np.log1p(tree.shares / _DOUBT["product"]) if is_product else tree.shares)


class Tally:
    """The votes so far on each cell of one image."""

    def __init__(self, integrals: Integrals, layout: Layout, stride: int = 1) -> None:
        self._sums, self._spots = integrals.sums.ravel(), integrals.spots(stride)
        self._rule, self._voters = layout.options.experts, 0
        self._votes = np.zeros((*self._spots.shape[:2], layout.classes), np.float32)

    def add(self, experts: Iterable[Expert]) -> Self:
        spots, out = (each.reshape(-1, each.shape[2]) for each in (self._spots, self._votes))
        for tree, votes in experts:
            tree.vote(self._sums, spots, votes, out)
            self._voters += 1
        return self

    def probabilities(self) -> np.ndarray:
        """As (rows, columns, classes). A product is taken to its nth root, so it stays modest."""
        mean = self._votes / self._voters
        return normalised(np.exp(mean) if self._rule == "product" else mean + _DOUBT["mixture"])


def normalised(odds: np.ndarray) -> np.ndarray:
    return odds / np.einsum("...k->...", odds)[..., None]
