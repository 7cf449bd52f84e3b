"""A large image, scored in overlapping tiles whose scores are blended.

Tiles lie on the canvas: the image at the scale that the model was trained at. Only one band of its
scores exists at a time, so memory does not grow with the image.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ...models.decision import centres
from ...preprocessing.options import Size
from ...preprocessing.parallel import map_ahead

_OVERLAP = 0.25
_NETWORK_STRIDE = 32
_BAND_BYTES = 256 * 2**20


class Stretch(NamedTuple):
    """Part of one axis: the image's pixels, and where they lie among a band's scores."""

    pixels: slice
    positions: np.ndarray


class Band(NamedTuple):
    """Scores that no later tile will change. They are valid until the next band is asked for."""

    scores: np.ndarray
    rows: Stretch
    columns: Stretch


class Axis:
    """The tiles along one side of an image. One of them spans `typical` of its pixels."""

    def __init__(self, pixels: int, typical: int, tile: int) -> None:
        self._pixels = pixels
        self.length = max(1, round(pixels * tile / typical))
        self.tile = min(tile, self.length)
        step = max(1, int(self.tile * (1 - _OVERLAP)))
        # Tiles that start on the grid of a network's pooling agree where they overlap.
        step -= step % _NETWORK_STRIDE if step > 2 * _NETWORK_STRIDE else 0
        self.starts = [*range(0, self.length - self.tile, step), self.length - self.tile]
        inward = np.minimum(np.arange(self.tile), np.arange(self.tile)[::-1]) + 0.5
        self._window = np.sin(np.pi / 2 * (inward / max(1, self.tile - step)).clip(max=1)) ** 2
        self._cover = np.zeros(self.length)
        for start in self.starts:
            self._cover[start : start + self.tile] += self._window
        self._centres = centres(self.length, pixels)

    def weights(self, start: int) -> np.ndarray:
        """They fade towards a tile's edges, and all tiles' weights sum to 1."""
        return (self._window / self._cover[start : start + self.tile]).astype(np.float32)

    def source(self, start: int) -> slice:
        first, last = (round(at * self._pixels / self.length) for at in (start, start + self.tile))
        return slice(first, last)

    def stretch(self, start: int, stop: int) -> Stretch:
        """The pixels that the scores from `start - 1` up to `stop` decide."""
        pixels = slice(*np.searchsorted(self._centres, (start - 1, stop - 1), side="right"))
        return Stretch(pixels, self._centres[pixels] - (start - 1))


@dataclass(frozen=True)
class Tiling:
    rows: Axis
    columns: Axis
    classes: int
    score: Callable[[slice, slice, Size], np.ndarray]
    """The scores of these rows and columns of the image, brought to this size."""
    threads: int = 1

    def bands(self) -> Iterator[Band]:
        # A canvas too wide for one band is cut, and the tiles on a cut are scored twice.
        widest = max(2 * self.columns.tile, _BAND_BYTES // (4 * self.classes * self.rows.tile))
        for left in range(0, self.columns.length, widest):
            yield from self._bands(left, min(left + widest, self.columns.length))

    def _bands(self, left: int, right: int) -> Iterator[Band]:
        """A band starts one row and one column early, to interpolate across its edges."""
        rows, columns = self.rows, self.columns
        starts = [start for start in columns.starts if left - columns.tile <= start < right]
        tiles = map_ahead(self._weighted, product(rows.starts, starts), self.threads)
        band = np.zeros((rows.tile + 1, right - left + 1, self.classes), np.float32)
        for top, bottom in zip(rows.starts, [*rows.starts[1:], rows.length], strict=True):
            for start in starts:
                at = start - (left - 1)
                tile = next(tiles)[:, max(0, -at) : band.shape[1] - at]
                band[1:, max(0, at) : at + columns.tile] += tile
            done = bottom - top
            yield Band(band[: done + 1], rows.stretch(top, bottom), columns.stretch(left, right))
            band[:-done] = band[done:]
            band[-done:] = 0

    def _weighted(self, corner: tuple[int, int]) -> np.ndarray:
        (top, left), rows, columns = corner, self.rows, self.columns
        scores = self.score(rows.source(top), columns.source(left), Size(columns.tile, rows.tile))
        return scores * np.outer(rows.weights(top), columns.weights(left))[..., None]
