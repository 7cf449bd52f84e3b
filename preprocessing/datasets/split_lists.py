"""Splits given as text files of names, such as `train.txt` and `val.txt`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ..problems import Problems
from ..sources import Sample
from ..text_files import read_lines
from .listing import is_image, stem
from .words import split_named


def apply_split_lists(
    root: Path, names: Sequence[str], samples: list[Sample], problems: Problems
) -> list[Sample]:
    """The samples in their listed splits. Unchanged, if they have splits or there are no lists."""
    lists = [name for name in names if name.lower().endswith(".txt") and split_named(stem(name))]
    # Pascal VOC has a set of lists for each of its tasks.
    lists = [name for name in lists if "imagesets/segmentation/" in name.lower()] or lists
    if not lists or any(sample.split for sample in samples):
        return samples
    stems = Counter(_ending(sample.name, 1) for sample in samples)
    depth = 1 if max(stems.values(), default=1) == 1 else 3
    given: dict[str, str] = {}
    for name in lists:
        for line in read_lines(root / name):
            key = _ending(line, depth)
            key = key if key in stems else _ending(line.split()[0], depth)
            if split_named(stem(given.setdefault(key, name))) != split_named(stem(name)):
                raise InputError(
                    f"{root / name} and {given[key]} both list {line}. Keep it in one."
                )
    listed = []
    for sample in samples:
        if source := given.get(_ending(sample.name, depth)):
            listed.append(replace(sample, split=split_named(stem(source))))
    if not any(sample.split == "train" for sample in listed):
        message = "and the lists beside it name no training image, so they are not used."
        problems.warn("split lists", message, root / lists[0])
        return samples
    for sample in samples:
        if _ending(sample.name, depth) not in given:
            problems.warn(
                "not in a split list", "is in no split list, and is left out.", sample.image
            )
    return listed


def _ending(path: str, depth: int) -> str:
    """The last parts of a path, without its extension."""
    bare = path.rpartition(".")[0] if is_image(path) else path
    return "/".join(bare.replace("\\", "/").split("/")[-depth:])
