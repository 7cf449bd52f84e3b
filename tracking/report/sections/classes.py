"""Which classes each combination finds, and what it takes them for."""

from collections.abc import Iterator

import numpy as np

from ....preprocessing.problems import listed
from ...figures import commonest
from ..archive import Archive
from ..comparison import Comparison, Standing
from ..document import Block, Cell, Column, Fold, Table, Text
from ..evidence import Counts
from .ranking import numbered

MOST_DETAILED = 12

_LARGE_DIFFERENCE = 0.15


def classes(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    ground, ranked = comparison.ground, comparison.ranked
    pixels = ground.tallies["val"].true.sum(axis=0)
    shown = np.sort([label for label in commonest(pixels) if pixels[label]])
    names = [ground.classes[label] for label in shown]
    cut = f" Only the {len(shown)} commonest." if len(shown) < np.count_nonzero(pixels) else ""
    yield Table(
        "class_iou",
        f"Val IoU of each class.{cut}",
        [Column("Combination"), *(Column(name, ".3f", 1) for name in names)],
        [[numbered(each), *each.class_iou[shown]] for each in ranked],
    )
    if absent := [name for name, count in zip(ground.classes, pixels, strict=True) if not count]:
        yield Text(f"Val has no pixel of {listed(absent, 20)}. No mean counts those.")
    to_baseline = [(each, each.baseline) for each in ranked if each.baseline]
    if pairs := to_baseline or [(each, comparison.leader) for each in ranked[1:]]:
        yield Table(
            "class_differences",
            f"Val IoU minus that of the {'rgb baseline' if to_baseline else 'leader'}. "
            "These have no intervals, and a rare class varies most.",
            [Column("Combination"), *(Column(name, "+z.3f", _LARGE_DIFFERENCE) for name in names)],
            [[numbered(one), *(one.class_iou - other.class_iou)[shown]] for one, other in pairs],
        )
    first = comparison.recommended or comparison.leader
    yield _confusion(first, archive, shown, "confusion")
    for each in comparison.foremost(MOST_DETAILED):
        if each is not first:
            yield Fold(f"Confusion of {numbered(each)}", [_confusion(each, archive, shown, None)])


def _confusion(standing: Standing, archive: Archive, shown: np.ndarray, file: str | None) -> Table:
    counts = Counts.read(archive, standing.entry.finals, "val")
    _, true, predicted, pixels = counts.rows.T
    size = len(counts.classes)
    matrix = np.bincount(true * size + predicted, pixels, size * size).reshape(size, size)[shown]
    shares = 100 * matrix[:, shown] / matrix.sum(axis=1, keepdims=True)
    names = [counts.classes[label] for label in shown]
    rows: list[list[Cell]] = [[name, *row] for name, row in zip(names, shares, strict=True)]
    return Table(
        file,
        f"Confusion of {standing.name} on val: the percentage of each true class (row) that went "
        "to each predicted class (column).",
        [Column("True class"), *(Column(name, ".0f", 100) for name in names)],
        rows,
    )
