"""areas.csv and objects.csv: how much of each class an image holds, and in which pieces."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...preprocessing.cache import atomic
from ...preprocessing.labels.classes import SemanticClass
from ...tracking.results import inert
from .jobs import refuse_to_replace

_COLUMNS = {
    "areas.csv": "image,class,id,pixels,share,objects",
    "objects.csv": "image,class,id,pixels,left,top,width,height,x,y",
}


class Rows(NamedTuple):
    areas: list[list[object]]
    objects: list[list[object]]


def measure(image: str, ids: np.ndarray, classes: Sequence[SemanticClass]) -> Rows:
    """An object is a region of one class whose pixels touch at a side or a corner."""
    rows = Rows([], [])
    for each in classes:
        key, held = [inert(image), inert(each.name), each.id], (ids == each.id).view(np.uint8)
        pixels, objects = cv2.countNonZero(held), []
        if pixels:
            boxes, middles = cv2.connectedComponentsWithStats(held, connectivity=8)[2:]
            found = zip(boxes[1:].tolist(), middles[1:].round(2).tolist(), strict=True)
            objects = [[*key, area, *box, *middle] for (*box, area), middle in found]
        rows.areas.append([*key, pixels, pixels / ids.size, len(objects)])
        rows.objects.extend(objects)
    return rows


def spare_other_tables(out: Path) -> None:
    refuse_to_replace(
        [
            out / name
            for name, columns in _COLUMNS.items()
            if (out / name).exists() and not (out / name).read_bytes().startswith(columns.encode())
        ]
    )


@contextmanager
def tables(out: Path) -> Iterator[Callable[[Rows], None]]:
    """Gives a function that adds an image's rows."""
    with ExitStack() as stack:
        writers = []
        for name, columns in _COLUMNS.items():
            partial = stack.enter_context(atomic(out / name))
            file = partial.open("w", encoding="utf-8", errors="backslashreplace", newline="")
            writers.append(csv.writer(stack.enter_context(file)))
            writers[-1].writerow(columns.split(","))

        def add(rows: Rows) -> None:
            for writer, own in zip(writers, rows, strict=True):
                writer.writerows(own)

        yield add
