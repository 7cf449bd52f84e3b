"""Train, val and test: kept where the data gives them, and otherwise drawn from a seed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import InputError, refuse_newer_format
from .cache import digest
from .labels.classes import IGNORED, Legend
from .problems import Problems, listed
from .survey import Example
from .text_files import read_json, write_json

FORMAT_VERSION = 1
SPLITS = ("train", "val", "test")

_FEWEST_FOR_A_TEST_SPLIT = 10

Splits = dict[str, list[Example]]


@dataclass
class _Unit:
    """Examples that stay together: a group, joined by any that share an image with it."""

    examples: list[Example]
    classes: set[int]
    split: str | None = None


def assign_splits(
    examples: Sequence[Example],
    legend: Legend,
    seed: int,
    memory: Path,
    shares: Mapping[str, float] | None = None,
) -> Splits:
    """`memory` is the file that keeps what was drawn, so that added files never move an old one."""
    _refuse_strays(examples)
    splits: Splits = {split: [] for split in SPLITS}
    for example in examples:
        splits[example.sample.split or "train"].append(example)
    if not splits["train"]:
        raise InputError("The data has no train split. Add one, or point `data` at a single split.")
    if not splits["val"]:
        if any(example.sample.split for example in examples):
            shares = {"val": 0.2}
        units = _units(splits["train"], legend, seed)
        if len(units) < 2:
            raise InputError(
                "A study needs two different images or groups, one to train on and one to validate "
                "on. Add images, or change `group`."
            )
        if len(units) < _FEWEST_FOR_A_TEST_SPLIT:
            shares = {"val": 0.2}
        _draw_remembering(units, shares or {"val": 0.15, "test": 0.15}, memory)
        splits["train"] = []
        for unit in units:
            splits[unit.split or "train"] += unit.examples
    return {split: _by_name(members) for split, members in splits.items() if members}


def cross_validate(splits: Splits, legend: Legend, folds: int, seed: int) -> list[Splits]:
    """Train and val dealt into folds by whole groups. Each fold is val once, and test stays."""
    units = _units([*splits["train"], *splits["val"]], legend, seed)
    if len(units) < folds:
        raise InputError(
            f"folds={folds} needs that many different images or groups in train and val, and "
            f"there are {len(units)}. Lower `folds`."
        )
    holders = Counter(label for unit in units for label in unit.classes)

    def rarity(unit: _Unit) -> int:
        return min((holders[label] for label in unit.classes), default=len(units))

    # Large groups first, to even out the sizes. Holders of a rare class in a row, to part them.
    parts: list[list[Example]] = [[] for _ in range(folds)]
    for unit in sorted(units, key=lambda unit: (-len(unit.examples), rarity(unit))):
        min(parts, key=len).extend(unit.examples)
    return [
        splits
        | {
            "train": _by_name(chain(*parts[:fold], *parts[fold + 1 :])),
            "val": _by_name(parts[fold]),
        }
        for fold in range(folds)
    ]


def drop_leaks(splits: Splits, problems: Problems) -> tuple[Splits, Splits]:
    """The splits less the images that a later split also holds, and the images so removed."""
    kept: Splits = {split: [] for split in splits}
    dropped: Splits = {split: [] for split in splits}
    last_seen: dict[str, tuple[str, Example]] = {}
    for split in reversed(splits):
        for example in splits[split]:
            where, twin = last_seen.setdefault(example.image.digest, (split, example))
            (kept if where == split else dropped)[split].append(example)
            if where != split:
                message = (
                    f"is the same image as {twin.sample.image} in {where}, so {split} skips it."
                )
                problems.warn("duplicate across splits", message, example.sample.image)
        if not kept[split]:
            raise InputError(f"Every image in {split} is also in another split. Remove the copies.")
    return kept, dropped


def _by_name(examples: Iterable[Example]) -> list[Example]:
    return sorted(examples, key=lambda each: each.sample.name)


def _refuse_strays(examples: Sequence[Example]) -> None:
    """Beside a train split, a folder such as `holdout` may be a test set under another name."""
    strays = [each.sample.image for each in examples if each.sample.split is None]
    if strays and any(each.sample.split == "train" for each in examples):
        raise InputError(
            f"{listed(strays, 2)} are in no split, while other images are in train. "
            "Put each in train, val or test, or move it out."
        )


def _units(examples: Sequence[Example], legend: Legend, seed: int) -> list[_Unit]:
    """In an order that is random, depends on content alone, and takes from each stratum in turn."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while (parent := parents.setdefault(key, key)) != key:
            key, parents[key] = parent, parents[parent]
        return key

    for example in examples:
        if example.sample.group is not None:
            parents[root(example.image.digest)] = root(f"group {example.sample.group}")
    units: dict[str, _Unit] = defaultdict(lambda: _Unit([], set()))
    for example in examples:
        unit = units[root(example.image.digest)]
        unit.examples.append(example)
        unit.classes |= set(legend.look_up(example.mask.counts[:, 0]).tolist()) - {IGNORED}

    def lot(unit: _Unit) -> str:
        return digest(seed, min(example.image.digest for example in unit.examples))

    strata = defaultdict(list)
    for unit in sorted(units.values(), key=lot):
        strata[unit.examples[0].sample.stratum].append(unit)
    placed = [
        ((at + 0.5) / len(own), unit) for own in strata.values() for at, unit in enumerate(own)
    ]
    return [unit for _, unit in sorted(placed, key=lambda pair: pair[0])]


def _draw_remembering(units: list[_Unit], shares: Mapping[str, float], memory: Path) -> None:
    stored: dict[str, Any] = read_json(memory) if memory.exists() else {"version": FORMAT_VERSION}
    refuse_newer_format(memory, "split", stored["version"], FORMAT_VERSION)
    by_content, by_name = stored.setdefault("by_content", {}), stored.setdefault("by_name", {})
    for unit in units:
        known = [by_content.get(each.image.digest) for each in unit.examples]
        known += [by_name.get(each.sample.name) for each in unit.examples]
        unit.split = next(filter(None, known), None)
    _draw(units, shares)
    before = len(by_content), len(by_name)
    for unit in units:
        for example in unit.examples:
            by_content[example.image.digest] = by_name[example.sample.name] = unit.split or "train"
    if before != (len(by_content), len(by_name)):
        write_json(memory, stored)


def _draw(units: list[_Unit], shares: Mapping[str, float]) -> None:
    """Hold out new units until val and test have their shares. What stays unplaced is train."""
    total = sum(len(unit.examples) for unit in units)
    trainable = [unit for unit in units if unit.split in (None, "train")]
    in_train = Counter(label for unit in trainable for label in unit.classes)
    sizes: Counter[str | None] = Counter()
    for unit in units:
        sizes[unit.split] += len(unit.examples)

    def hold_out(unit: _Unit, split: str) -> None:
        unit.split = split
        in_train.subtract(unit.classes)
        sizes[split] += len(unit.examples)

    def can_spare(unit: _Unit) -> bool:
        return unit.split is None and all(in_train[label] > 1 for label in unit.classes)

    def fits(unit: _Unit, split: str) -> bool:
        room = max(1, round(shares[split] * total)) - sizes[split]
        return can_spare(unit) and len(unit.examples) < 2 * room

    in_val = {label for unit in units if unit.split == "val" for label in unit.classes}
    for label in sorted(in_train, key=lambda label: (in_train[label], label)):
        holders = (unit for unit in units if label in unit.classes and fits(unit, "val"))
        if label not in in_val and (holder := next(holders, None)):
            hold_out(holder, "val")
            in_val |= holder.classes
    for split in shares:
        for unit in units:
            if fits(unit, split):
                hold_out(unit, split)
    if not sizes["val"]:
        # Nothing fitted, or every old val image is gone. A study cannot do without one.
        hold_out(min(units, key=lambda unit: (not can_spare(unit), len(unit.examples))), "val")
    if all(unit.split in ("val", "test") for unit in units):
        max(units, key=lambda unit: unit.split == "test").split = "train"
