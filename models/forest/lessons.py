"""What a forest is taught from: as many train and val images as its memory and minutes allow."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numba

from ...errors import InputError
from ...preprocessing.parallel import map_ahead
from ..interface import Batch, TrainingData
from .bank import INDEX_BYTES, Held
from .planes import Layout

Item = TypeVar("Item")
Result = TypeVar("Result")

_MEMORY_FOR_VAL = 0.1


class Lessons:
    def __init__(self, data: TrainingData, layout: Layout) -> None:
        self._data, self._layout = data, layout
        _, load = next(data.train_images())
        self.first = self._hold(load())
        memory, cells = layout.options.forest_mb * 2**20, self.first.labels.size
        each = self.first.integrals.sums.nbytes + cells * INDEX_BYTES
        tallied = each + cells * (4 * layout.classes + INDEX_BYTES)
        if each + tallied > memory:
            raise InputError(
                f"A forest needs {math.ceil((each + tallied) / 2**20)} MB for one train and one "
                "val image. Raise `forest_mb` or `cell_size`, or lower `size`."
            )
        self.val_count = min(data.val_count, max(1, int(memory * _MEMORY_FOR_VAL / tallied)))
        self._sources = list(
            islice(data.train_images(), (memory - self.val_count * tallied) // each)
        )
        self.train_count = len(self._sources)

    def train(self) -> Iterator[Held]:
        return on_threads(lambda source: self._hold(source[1](), source[0]), self._sources)

    def val(self) -> Iterator[Held]:
        pixels = self.val_count * self.first.labels.size * self._layout.options.cell_size**2
        return map(self._hold, islice(self._data.val_images(pixels), self.val_count))

    def _hold(self, image: Batch, number: int = 0) -> Held:
        channels, labels = image
        return Held(self._layout.integrals(channels), self._layout.cell_labels(labels), number)


def threads() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    return map_ahead(function, items, threads())
