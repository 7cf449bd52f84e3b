"""MSRC-21, version 2 (Criminisi and others, Microsoft Research Cambridge)."""

import re
from pathlib import Path

from ..labels.classes import ClassTable, Entry
from ..labels.codes import colour_code
from ..options import DataOptions
from ..problems import Problems
from ..sources import Sample
from .listing import Listing, choose_table, find_below, images_by_key, pair_up, walk
from .split_lists import apply_split_lists

_COLOURS = {
    "building": (128, 0, 0),
    "grass": (0, 128, 0),
    "tree": (128, 128, 0),
    "cow": (0, 0, 128),
    "sheep": (0, 128, 128),
    "sky": (128, 128, 128),
    "aeroplane": (192, 0, 0),
    "water": (64, 128, 0),
    "face": (192, 128, 0),
    "car": (64, 0, 128),
    "bicycle": (192, 0, 128),
    "flower": (64, 128, 128),
    "sign": (192, 128, 128),
    "bird": (0, 64, 0),
    "book": (128, 64, 0),
    "chair": (0, 192, 0),
    "road": (128, 64, 128),
    "cat": (0, 192, 128),
    "dog": (128, 192, 128),
    "body": (64, 64, 0),
    "boat": (192, 64, 0),
}
# Horses and mountains are too few to learn, so every published score leaves them out.
_IGNORED = {"void": (0, 0, 0), "horse": (128, 0, 128), "mountain": (64, 0, 0)}
_TABLE = ClassTable(
    tuple(
        Entry(name, (colour_code(*colour),), name in _IGNORED, colour=colour)
        for name, colour in (_COLOURS | _IGNORED).items()
    ),
    "MSRC's legend",
)
_SHARES_OF_THE_LISTS = {"val": 0.10, "test": 0.43}


def recognise(root: Path) -> bool:
    masks = find_below(root, "GroundTruth")
    names = walk(masks) if masks and masks.is_dir() else []
    return any(re.fullmatch(r"\d+_\d+_s_GT\.\w+", name) for name in names)


def read(root: Path, options: DataOptions, problems: Problems) -> Listing:
    pairs = pair_up(
        images_by_key(find_below(root, "Images")),
        images_by_key(find_below(root, "GroundTruth"), "(.*)_GT"),
        problems,
    )
    # The number that opens a name is the type of scene.
    samples = [Sample(key, *pair, stratum=key.partition("_")[0]) for key, pair in pairs.items()]
    samples = apply_split_lists(root, walk(root), samples, problems)
    split_by = "its lists" if any(each.split for each in samples) else "scene type"
    table = choose_table(options, {"21": _TABLE})
    return Listing(f"MSRC, split by {split_by}", samples, table, _SHARES_OF_THE_LISTS)
