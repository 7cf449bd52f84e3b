"""Cityscapes (Cordts and others, 2016), in the thesis's class schemes and the benchmark's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...errors import InputError
from ..labels.classes import ClassTable, Entry
from ..options import DataOptions
from ..problems import Problems
from ..sources import Sample
from .listing import Listing, choose_table, find_below, images_by_key, pair_up

_ALL_IDS = range(-1, 34)
_CATEGORIES = {
    "void": range(7),
    "flat": range(7, 11),
    "construction": range(11, 17),
    "object": range(17, 21),
    "nature": range(21, 23),
    "sky": range(23, 24),
    "human": range(24, 26),
    "vehicle": (*range(26, 34), -1),
}
_BENCHMARK = {
    "road": 7,
    "sidewalk": 8,
    "building": 11,
    "wall": 12,
    "fence": 13,
    "pole": 17,
    "traffic light": 19,
    "traffic sign": 20,
    "vegetation": 21,
    "terrain": 22,
    "sky": 23,
    "person": 24,
    "rider": 25,
    "car": 26,
    "truck": 27,
    "bus": 28,
    "train": 31,
    "motorcycle": 32,
    "bicycle": 33,
}


def _scheme(classes: Mapping[str, Sequence[int]], ignore_rest: bool = False) -> ClassTable:
    rest = set(_ALL_IDS).difference(*classes.values())
    # The benchmark's tools read label ids. The thesis's classes have no ids but their order.
    entries = [
        Entry(name, tuple(ids), id=ids[0] if ignore_rest else None) for name, ids in classes.items()
    ]
    if rest:
        entries.append(Entry("void" if ignore_rest else "rest", tuple(sorted(rest)), ignore_rest))
    return ClassTable(tuple(entries), "Cityscapes' label table")


def _categories(*names: str) -> ClassTable:
    return _scheme({name: _CATEGORIES[name] for name in names})


SCHEMES = {
    "4": _categories("flat", "vehicle", "human"),
    "3": _categories("flat", "vehicle"),
    "5": _categories("flat", "vehicle", "human", "object"),
    "8": _categories(*_CATEGORIES),
    "19": _scheme({name: [label] for name, label in _BENCHMARK.items()}, ignore_rest=True),
}


def recognise(root: Path) -> bool:
    return bool(find_below(root, "gtFine") and find_below(root, "leftImg8bit"))


def read(root: Path, options: DataOptions, problems: Problems) -> Listing:
    table = choose_table(options, SCHEMES)
    images, masks = find_below(root, "leftImg8bit"), find_below(root, "gtFine")
    if not images or not masks:
        raise InputError(f"{root} lacks leftImg8bit or gtFine. Unpack both archives into it.")
    # The public test labels are placeholders, so the official val is held out in their place.
    roles = {"train": "train", "val": "val" if options.official_val else "test"}
    samples = [
        Sample(f"{official}/{key}", image, mask, split, group=key.partition("_")[0])
        for official, split in roles.items()
        for key, (image, mask) in pair_up(
            images_by_key(find_below(images, official, depth=1), "(.*)_leftImg8bit"),
            images_by_key(find_below(masks, official, depth=1), "(.*)_gtFine_labelIds"),
            problems,
        ).items()
    ]
    return Listing(f"Cityscapes, with the official val as {roles['val']}", samples, table)
