"""Kernels run on Python's threads, because numba's own pool cannot be entered from several."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numba

from ...preprocessing.parallel import map_ahead

Item = TypeVar("Item")
Result = TypeVar("Result")


def threads() -> int:
    """A worker's share of the cores."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    return map_ahead(function, items, threads())
