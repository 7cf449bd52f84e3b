"""What a forest is taught from: as many train and val images as its memory and minutes allow."""

import math
from collections.abc import Iterator
from itertools import islice

from ...errors import InputError
from ...preprocessing.parallel import map_ahead
from ..interface import Batch, TrainingData
from .bank import INDEX_BYTES, Held
from .planes import Layout
from .threads import threads

_MEMORY_FOR_VAL = 0.1
# At this rate, checks take about a twentieth of the time on two cores.
_VAL_PIXELS_PER_SECOND = 60_000
_FEWEST_VAL_IMAGES = 4


class Lessons:
    def __init__(self, data: TrainingData, layout: Layout, seconds: float) -> None:
        self._data, self._layout = data, layout
        _, load = next(data.train_images())
        channels, labels = load()
        self.first, self._pixels = self._hold((channels, labels)), labels.size

        memory, cells = layout.options.forest_mb * 2**20, self.first.labels.size
        train_bytes = self.first.integrals.sums.nbytes + cells * INDEX_BYTES
        val_bytes = train_bytes + cells * (4 * layout.classes + INDEX_BYTES)
        if (least := train_bytes + val_bytes) > memory:
            raise InputError(
                f"A forest needs {math.ceil(least / 2**20)} MB for one train and one val image. "
                "Raise `forest_mb` or `cell_size`, or lower `size`."
            )
        in_memory = max(1, memory * _MEMORY_FOR_VAL / val_bytes)
        in_time = max(_FEWEST_VAL_IMAGES, seconds * _VAL_PIXELS_PER_SECOND / labels.size)
        self.val_count = int(min(data.val_count, in_memory, in_time))
        room = (memory - self.val_count * val_bytes) // train_bytes
        self._sources = list(islice(data.train_images(), room))
        self.train_count = len(self._sources)
        # Each loading thread holds all of an image's channels, which dwarf its planes.
        self._loaders = max(1, min(threads(), memory // (4 * channels.nbytes)))

    def train(self) -> Iterator[Held]:
        return map_ahead(lambda each: self._hold(each[1](), each[0]), self._sources, self._loaders)

    def val(self) -> Iterator[Held]:
        images = self._data.val_images(self.val_count * self._pixels)
        return map(self._hold, islice(images, self.val_count))

    def _hold(self, image: Batch, number: int = 0) -> Held:
        channels, labels = image
        return Held(self._layout.integrals(channels), self._layout.cell_labels(labels), number)
