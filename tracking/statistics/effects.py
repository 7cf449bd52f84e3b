"""What each value of an axis adds on average, and where two axes interact.

Only combinations that are otherwise equal are compared, so a grid with holes biases nothing.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .noise import Interval, Noise, Weights

BASELINE = "rgb"

Axes = Mapping[str, str]


class Change(NamedTuple):
    axis: str
    start: str
    end: str


class Effect(NamedTuple):
    changes: tuple[Change, ...]
    """With two, this is how much more the first adds once the second is made."""
    weights: Weights
    matches: int
    interval: Interval


def effects(grid: Sequence[Axes], noise: Noise, order: int) -> list[Effect]:
    """Of `order` axes at a time. Their intervals hold together."""
    found = [
        (changes, *_contrast(grid, changes))
        for axes in itertools.combinations(grid[0], order)
        for changes in itertools.product(*(_changes(grid, axis) for axis in axes))
    ]
    found = [each for each in found if each[-1]]
    return [Effect(*each, noise.interval(each[1], len(found))) for each in found]


def _changes(grid: Sequence[Axes], axis: str) -> Iterator[Change]:
    values = list(dict.fromkeys(each[axis] for each in grid))
    start = BASELINE if axis == "variant" and BASELINE in values else values[0]
    return (Change(axis, start, end) for end in values if end != start)


def _contrast(grid: Sequence[Axes], changes: Sequence[Change]) -> tuple[Weights, int]:
    """Weights that average over each setting of the other axes that has all the corners."""
    changed = {change.axis for change in changes}
    blocks: dict[tuple[str, ...], dict[tuple[bool, ...], list[int]]] = defaultdict(dict)
    for position, axes in enumerate(grid):
        if all(axes[change.axis] in (change.start, change.end) for change in changes):
            others = tuple(value for axis, value in axes.items() if axis not in changed)
            corner = tuple(axes[change.axis] == change.start for change in changes)
            blocks[others].setdefault(corner, []).append(position)
    whole = [block for block in blocks.values() if len(block) == 2 ** len(changes)]
    weights = {
        position: (-1) ** sum(corner) / len(positions) / len(whole)
        for block in whole
        for corner, positions in block.items()
        for position in positions
    }
    return weights, len(whole)
