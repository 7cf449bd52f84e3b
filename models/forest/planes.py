"""What the trees see: a variant's channels averaged over cells, and the planes made from those."""

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numba
import numpy as np

from ...preprocessing.variants import Family
from ..options import ForestOptions
from .integrals import Integrals, centres

# Brings logarithms to about the range of the other planes.
_LOG_SCALE = 0.1
_GUIDE_CHANNELS = 4


class Spans(NamedTuple):
    """Where each sort of plane lies. One that is not in use is empty."""

    means: slice
    spreads: slice
    position: slice
    likelihoods: slice
    """The log-likelihood of a cell's textons under each class's histogram model."""
    maps: slice
    """Each class's probability, by the stage before."""


class Layout:
    def __init__(self, options: ForestOptions, families: list[Family], classes: int) -> None:
        self.options, self.families, self.classes = options, families, classes
        self.words = next((each.span for each in families if each.kind == "one_hot"), slice(0, 0))
        sizes = (
            families[-1].stop,
            len(self._textured),
            2 * options.position,
            classes * bool(options.histogram_models and self.words.stop),
            classes * (options.stages > 1),
        )
        ends = list(accumulate(sizes))
        self.spans = Spans(*map(slice, [0, *ends], ends))
        self.planes = ends[-1]
        guide = min(families, key=lambda each: each.kind != "pixels")
        self.guide = slice(guide.start, min(guide.stop, guide.start + _GUIDE_CHANNELS))
        """The channels whose edges smoothing stops at."""

    def integrals(self, channels: np.ndarray) -> Integrals:
        """An image's planes. Those that must be learned are left at zero."""
        channels = np.ascontiguousarray(channels, np.float32)
        means, spreads = _pool(channels, self.options.cell_size, self._textured)
        rows, columns = means.shape[:2]
        integrals = Integrals(np.zeros((self.planes, rows + 1, columns + 1), np.int32))
        integrals.write(self.spans.means, means)
        integrals.write(self.spans.spreads, spreads)
        if self.options.position:
            places = np.moveaxis(np.indices((rows, columns)), 0, 2) + 0.5
            integrals.write(self.spans.position, places / (rows, columns))
        return integrals

    def cell_labels(self, labels: np.ndarray) -> np.ndarray:
        """The label at the centre of each cell."""
        rows, columns = (centres(length, self.options.cell_size) for length in labels.shape)
        return labels[np.ix_(rows, columns)]

    def fit_histograms(self, images: Iterable[tuple[Integrals, np.ndarray]]) -> np.ndarray:
        """Each class's histogram of textons, as (classes, textons). None of its bins is empty."""
        counts = np.ones((self.classes, self.words.stop - self.words.start))
        if width(self.spans.likelihoods):
            for integrals, labels in images:
                _count_words(integrals.read(self.words), labels, counts)
        return counts / counts.sum(axis=1, keepdims=True)

    def add_likelihoods(self, integrals: Integrals, histograms: np.ndarray) -> None:
        """For a window's histogram h, KL(h, a) - KL(h, b) is the sum of h * (log b - log a).

        That is linear in h, so it is the window's mean of class b's plane less that of class a's:
        a test like any other, which costs eight look-ups however many textons there are.
        """
        if width(self.spans.likelihoods):
            weights = (_LOG_SCALE * np.log(histograms.T)).astype(np.float32)
            integrals.write(self.spans.likelihoods, integrals.read(self.words) @ weights)

    @cached_property
    def _textured(self) -> np.ndarray:
        kept = [each for each in self.families if each.kind == "pixels" and self.options.texture]
        return np.array([at for each in kept for at in range(each.start, each.stop)], np.uint64)


def width(span: slice) -> int:
    return int(span.stop - span.start)


@numba.njit(cache=True, nogil=True)
def _pool(channels: np.ndarray, side: int, textured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's mean of every channel, and the root of its deviation in the textured ones."""
    height, length, count = channels.shape
    means = np.zeros((-(-height // side), -(-length // side), count), np.float32)
    spreads = np.zeros((*means.shape[:2], len(textured)), np.float32)
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
            ys = range(row * side, min(height, (row + 1) * side))
            xs = range(column * side, min(length, (column + 1) * side))
            share = np.float32(1 / (len(ys) * len(xs)))
            mean, spread = means[row, column], spreads[row, column]
            for y in ys:
                for x in xs:
                    pixel = channels[y, x]
                    for channel in range(count):
                        mean[channel] += share * pixel[channel]
            for y in ys:
                for x in xs:
                    for at, channel in enumerate(textured):
                        spread[at] += share * abs(channels[y, x, channel] - mean[channel])
    return means, np.sqrt(spreads)


@numba.njit(cache=True, nogil=True)
def _count_words(words: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column] >= 0:
                for word in range(words.shape[2]):
                    counts[labels[row, column], word] += words[row, column, word]
