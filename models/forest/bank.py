"""The images that a forest learns from, held as integrals in one array."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from .integrals import Integrals

FOLDS = 4
"""Each tree of an early stage leaves out one fold of the images."""

INDEX_BYTES = 32
"""What a cell takes besides its planes."""


class Samples(NamedTuple):
    """Labelled cells, and the sums in which their spots lie."""

    sums: np.ndarray
    spots: np.ndarray
    labels: np.ndarray


class Held(NamedTuple):
    integrals: Integrals
    labels: np.ndarray
    """Of its cells."""
    number: int = 0
    """A mirrored copy has its original's."""

    @property
    def fold(self) -> int:
        return self.number % FOLDS


class Bank:
    def __init__(self, capacity: int, images: Iterable[Held]) -> None:
        self._sums = np.empty(capacity, np.int32)  # A page takes no memory until it is filled.
        self._starts = [0]
        self.images: list[Held] = []
        for image in images:
            start, sums = self._starts[-1], image.integrals.sums
            own = self._sums[start : start + sums.size].reshape(sums.shape)
            own[:] = sums
            self._starts.append(start + sums.size)
            self.images.append(image._replace(integrals=Integrals(own)))

    def draw(
        self, count: int, balance: float, unseen: int | None, rng: np.random.Generator
    ) -> Samples:
        """About `count` labelled cells, in the order of memory, from any fold but `unseen`.

        A class's share goes by its frequency to the power 1 - `balance`.
        """
        labels, by_class, sizes = self._index
        odds = np.where(sizes > 0, sizes ** (1.0 - balance), 0)
        wanted = min(count if unseen is None else count * FOLDS / (FOLDS - 1), sizes.sum())
        drawn = np.repeat(np.arange(len(sizes)), np.ceil(wanted * odds / odds.sum()).astype(int))
        cells = np.sort(by_class[(sizes.cumsum() - sizes)[drawn] + rng.integers(sizes[drawn])])

        firsts = np.cumsum([0, *(each.labels.size for each in self.images)])
        owners = np.searchsorted(firsts, cells, side="right") - 1
        is_seen = np.array([each.fold != unseen for each in self.images])[owners]
        if is_seen.any():  # Or else that fold has all the labels there are.
            cells, owners = cells[is_seen], owners[is_seen]
        grids = np.array([each.labels.shape for each in self.images])[owners]
        places = np.divmod(cells - firsts[owners], grids[:, 1])
        spots = np.column_stack([np.take(self._starts, owners), grids, *places])
        return Samples(self._sums, spots, labels[cells])

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every cell's label, the labelled cells class by class, and the size of each class."""
        labels = np.concatenate([each.labels.ravel() for each in self.images], dtype=np.int32)
        sizes = np.bincount(labels[labels >= 0])
        if not sizes.any():
            raise InputError("No cell has a label at its centre. Lower `cell_size`.")
        return labels, np.argsort(labels, kind="stable")[-sizes.sum() :], sizes
