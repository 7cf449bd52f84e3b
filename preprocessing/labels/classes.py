"""Classes, and the legend that turns mask codes into them."""

import colorsys
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from ...errors import InputError
from .codes import recode, show_code

IGNORED = -1
"""The label of a pixel that counts nowhere. Other labels are positions in the list of classes."""


class SemanticClass(BaseModel, frozen=True):
    name: str
    id: int
    """Its value in the masks that a model writes."""
    colour: tuple[int, int, int]


@dataclass(frozen=True)
class Entry:
    """A class as a data set or a class file declares it."""

    name: str
    codes: tuple[int, ...]
    ignored: bool = False
    id: int | None = None
    colour: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class ClassTable:
    entries: tuple[Entry, ...]
    origin: str
    """What to call it in a message."""
    binding: bool = True
    """Whether masks that contradict it are an error. A file that we merely found is dropped."""


class Reading(NamedTuple):
    """One way to read a data set's masks. Codes that no entry claims are ignored."""

    entries: list[Entry]
    encoding: str


@dataclass(frozen=True)
class Legend:
    """The label of every code that occurs in a data set's masks."""

    classes: tuple[SemanticClass, ...]
    codes: np.ndarray
    labels: np.ndarray
    encoding: str
    """How the masks were read, in words."""

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.classes]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        return recode(codes, self.look_up)

    def look_up(self, codes: np.ndarray) -> np.ndarray:
        position = np.searchsorted(self.codes, codes).clip(max=len(self.codes) - 1)
        if (unknown := codes[self.codes[position] != codes]).size:
            raise InputError(
                f"A mask changed during the run: it now holds {show_code(unknown[0])}. Run again."
            )
        return self.labels[position]

    def paint(self, labels: np.ndarray) -> np.ndarray:
        """Labels as an RGB picture, with ignored pixels in black."""
        return np.array([*(each.colour for each in self.classes), (0, 0, 0)], np.uint8)[labels]


def means_no_class(name: str) -> bool:
    return bool(re.fullmatch(r"[\W_]*(void|unlabell?ed|ignored?)[\W_]*", name, re.IGNORECASE))


def distinct_colour(position: int) -> tuple[int, int, int]:
    """A colour for a class that has none. Steps of the golden ratio keep neighbours apart."""
    hue, lightness = (0.58 + position * 0.618034) % 1, (0.38, 0.62, 0.5)[position % 3]
    red, green, blue = (round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, 0.75))
    return red, green, blue
