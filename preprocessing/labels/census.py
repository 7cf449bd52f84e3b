"""What all the masks of a data set hold, taken together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..sources import Source
from ..survey import Example
from .codes import COLOUR, TRANSPARENT


@dataclass(frozen=True)
class Census:
    examples: Sequence[Example]
    codes: np.ndarray
    """The distinct codes, sorted. The next three arrays have one value for each."""
    pixels: np.ndarray
    solid_pixels: np.ndarray
    """Pixels whose four neighbours have the same code."""
    files: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Census":
        rows = np.concatenate([example.mask.counts for example in examples])
        codes, which = np.unique(rows[:, 0], return_inverse=True)
        pixels, solid = (np.bincount(which, rows[:, at]).astype(np.int64) for at in (1, 2))
        return cls(examples, codes, pixels, solid, np.bincount(which))

    @property
    def has_colours(self) -> bool:
        return bool(((self.codes >= COLOUR) & (self.codes != TRANSPARENT)).any())

    @property
    def is_lossy(self) -> bool:
        return any(example.mask.is_lossy for example in self.examples)

    @property
    def is_solid(self) -> np.ndarray:
        """Whether each code fills areas, as opposed to lines and specks."""
        return self.solid_pixels >= 0.2 * self.pixels

    def codes_by_file(self) -> Iterator[tuple[Source, set[int]]]:
        return ((each.sample.mask, set(each.mask.counts[:, 0].tolist())) for each in self.examples)

    def holder(self, *codes: int) -> Source | None:
        """The first mask that holds every one of these codes."""
        return next((mask for mask, held in self.codes_by_file() if held.issuperset(codes)), None)

    def palette_indices(self) -> dict[int, int]:
        """Each code's palette index, if all masks have palettes that agree. Otherwise empty."""
        pairs = {(code, at) for each in self.examples for code, at in each.mask.palette_indices}
        agree = len(pairs) == len({at for _, at in pairs}) == len(dict(pairs)) == len(self.codes)
        all_have_one = all(each.mask.palette_indices for each in self.examples)
        return dict(pairs) if agree and all_have_one else {}
