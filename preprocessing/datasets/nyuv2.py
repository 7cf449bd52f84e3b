"""NYU Depth v2 (Silberman, Hoiem, Kohli and Fergus, 2012): the labelled MATLAB file, or PNGs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..labels.classes import ClassTable, Entry
from ..options import DataOptions
from ..problems import Problems
from ..rasters import Header, Raster
from ..sources import Sample, Source, file_stamp, readable
from .listing import Listing, choose_table, find_below, images_by_key, pair_up

_LABELLED = "nyu_depth_v2_labeled.mat"
_NAMES_13 = (
    "bed,books,ceiling,chair,floor,furniture,objects,picture,sofa,table,tv,wall,window"
).split(",")
_NAMES_40 = (
    "wall,floor,cabinet,bed,chair,sofa,table,door,window,bookshelf,picture,counter,blinds,desk,"
    "shelves,curtain,dresser,pillow,mirror,floor mat,clothes,ceiling,books,refrigerator,television,"
    "paper,towel,shower curtain,box,whiteboard,person,night stand,toilet,sink,lamp,bathtub,bag,"
    "otherstructure,otherfurniture,otherprop"
).split(",")
FROM_40_TO_13 = (
    *(12, 5, 6, 1, 4, 9, 10, 12, 13, 6, 8, 6, 13, 10, 6, 13, 6, 7, 7, 5),
    *(7, 3, 2, 6, 11, 7, 7, 7, 7, 7, 7, 6, 7, 7, 7, 7, 7, 7, 6, 7),
)


@dataclass(frozen=True, slots=True)
class MatFrame:
    """One image or label map of the labelled file, which is HDF5 with width before height."""

    path: str
    variable: str
    index: int

    def __str__(self) -> str:
        return f"{self.path} ({self.variable} {self.index + 1})"

    def stamp(self) -> str:
        return f"{file_stamp(self.path)}|{self.variable}|{self.index}"

    def header(self) -> Header:
        with _hdf5_variable(self.path, self.variable) as frames:
            return Header(*frames.shape[-2:])

    def read(self) -> Raster:
        with _hdf5_variable(self.path, self.variable) as frames:
            return Raster(np.ascontiguousarray(np.atleast_3d(frames[self.index].T)))


def recognise(root: Path) -> bool:
    marks = (_LABELLED, "classMapping40.mat", "labels40", "labels13")
    return root.name == _LABELLED or any(find_below(root, mark) for mark in marks)


def read(root: Path, options: DataOptions, problems: Problems) -> Listing:
    labelled = root if root.is_file() else find_below(root, _LABELLED)
    folder = root.parent if root.is_file() else root
    if labelled:
        layout, pairs = "NYUv2's labelled file", _frames(labelled)
        to_40 = _mat_vector(folder, "classMapping40.mat", "mapClass")
    else:
        layout, pairs = "NYUv2 as PNG files", _png_pairs(folder, problems)
        to_40 = list(range(1, 41)) if find_below(folder, "labels40") else []
    to_13 = [FROM_40_TO_13[label - 1] for label in to_40] or list(range(1, 14))
    schemes = {"13": _table(_NAMES_13, to_13)} | ({"40": _table(_NAMES_40, to_40)} if to_40 else {})
    test = set(_mat_vector(folder, "splits.mat", "testNdxs"))
    has_train = not test.issuperset(pairs)
    if not has_train:
        message = "holds only official test images, so the split is not the official one."
        problems.warn("unofficial split", message, folder)
    samples = [
        Sample(
            f"{number:04}", *pair, ("test" if number in test else "train") if has_train else None
        )
        for number, pair in pairs.items()
    ]
    return Listing(layout, samples, choose_table(options, schemes))


def _table(names: Sequence[str], class_of_label: Sequence[int]) -> ClassTable:
    """Labels and classes both count from 1, because 0 is unlabelled."""
    entries = [
        Entry(name, tuple((np.flatnonzero(np.equal(class_of_label, at)) + 1).tolist()), id=at)
        for at, name in enumerate(names, start=1)
    ]
    return ClassTable((*entries, Entry("unlabelled", (0,), True)), "NYUv2's class mapping")


def _frames(labelled: Path) -> dict[int, tuple[Source, Source]]:
    path = str(labelled)
    try:
        with _hdf5_variable(path, "labels") as frames:
            indices = range(len(frames))
    except InputError as error:
        raise InputError(f"{path} {error} Download it again.") from error
    return {at + 1: (MatFrame(path, "images", at), MatFrame(path, "labels", at)) for at in indices}


def _png_pairs(folder: Path, problems: Problems) -> dict[int, tuple[Source, Source]]:
    numbered = r"(?:.*\D)?0*(\d+)"
    images = find_below(folder, "rgb") or find_below(folder, "images")
    masks = find_below(folder, "labels40") or find_below(folder, "labels13")
    if not images or not masks:
        raise InputError(f"{folder} has neither {_LABELLED}, nor rgb/ with labels40/ or labels13/.")
    pairs = pair_up(images_by_key(images, numbered), images_by_key(masks, numbered), problems)
    return {int(number): pair for number, pair in pairs.items()}


def _mat_vector(folder: Path, name: str, variable: str) -> list[int]:
    from scipy.io import loadmat

    path = find_below(folder, name)
    if not path:
        raise InputError(
            f"{folder} lacks {name}. Get it from github.com/ankurhanda/nyuv2-meta-data, and put it "
            "there."
        )
    try:
        return [int(value) for value in loadmat(path)[variable].ravel()]
    except Exception as error:  # SciPy has many ways to say that a file is damaged.
        raise InputError(f"{path} has no readable {variable}. Download it again.") from error


@contextmanager
def _hdf5_variable(path: str, variable: str) -> Iterator[Any]:
    import h5py

    with readable(), h5py.File(path, "r", locking=False) as file:
        if variable not in file:
            raise InputError(f"has no variable '{variable}'.")
        yield file[variable]
