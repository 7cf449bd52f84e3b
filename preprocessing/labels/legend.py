"""The one decision on how a data set's masks are read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError, UnknownNameError
from ..limits import MAX_CLASSES
from ..options import DataOptions
from ..problems import Problems, listed
from ..survey import Example
from . import inference
from .census import Census
from .classes import IGNORED, ClassTable, Entry, Legend, Reading, SemanticClass, distinct_colour
from .codes import TRANSPARENT, colour_code, parse_code
from .matching import match

FORCED_READINGS = {"binary": inference.binary, "ids": inference.every_value}

_LARGEST_ID = 65535


def decide_legend(
    examples: Sequence[Example], table: ClassTable | None, options: DataOptions, problems: Problems
) -> Legend:
    census = Census.of(examples)
    if options.classes in FORCED_READINGS:
        reading = FORCED_READINGS[options.classes](census)
    else:
        reading = (table and match(census, table, problems)) or inference.infer(census, problems)
    entries = _merge_names(_place_transparency(census, reading.entries))
    entries = _leave_out(entries, options.ignore, census)
    return _assemble(census, Reading(entries, reading.encoding))


def _place_transparency(census: Census, entries: list[Entry]) -> list[Entry]:
    """A clear layer is the black of other files, unless one file tells the two apart."""
    if TRANSPARENT not in census.codes or census.holder(0, TRANSPARENT):
        return entries
    if not any(0 in entry.codes for entry in entries):
        return entries
    return [
        replace(entry, codes=(*entry.codes, TRANSPARENT)) if 0 in entry.codes else entry
        for entry in entries
        if entry.codes != (TRANSPARENT,)
    ]


def _merge_names(entries: list[Entry]) -> list[Entry]:
    merged: dict[str, Entry] = {}
    for entry in entries:
        first = merged.get(entry.name)
        merged[entry.name] = replace(first, codes=first.codes + entry.codes) if first else entry
    return list(merged.values())


def _leave_out(entries: list[Entry], unwanted: Sequence[str], census: Census) -> list[Entry]:
    for word in unwanted:
        code = parse_code(word)
        named = [entry for entry in entries if entry.name.casefold() == word.casefold()]
        hits = named or [
            entry
            for entry in entries
            if code is not None
            and code in (entry.id, *entry.codes, entry.colour and colour_code(*entry.colour))
        ]
        if not hits and code not in census.codes:
            raise UnknownNameError("class in `ignore`:", word, (entry.name for entry in entries))
        entries = [replace(entry, ignored=True) if entry in hits else entry for entry in entries]
    return entries


def _assemble(census: Census, reading: Reading) -> Legend:
    kept = [(at, entry) for at, entry in enumerate(reading.entries) if not entry.ignored]
    if len(kept) > MAX_CLASSES:
        raise InputError(
            f"The masks have {len(kept):,} classes, past the limit of {MAX_CLASSES:,}. Merge some "
            "by giving them one name in a class file, or use classes=binary."
        )
    has_ids = all(entry.id is not None and 0 <= entry.id <= _LARGEST_ID for _, entry in kept)
    classes = tuple(
        SemanticClass(
            name=entry.name,
            id=entry.id if has_ids and entry.id is not None else position,
            colour=entry.colour or distinct_colour(position),
        )
        for position, entry in kept
    )
    label_of = {code: label for label, (_, entry) in enumerate(kept) for code in entry.codes}
    labels = np.array([label_of.get(code, IGNORED) for code in census.codes.tolist()], np.int32)
    present = np.unique(labels[labels != IGNORED])
    if len(present) < 2:
        found = f"only '{classes[present[0]].name}'" if len(present) else "no class"
        raise InputError(
            f"{census.examples[0].sample.mask} and the other masks hold {found}, but a study needs "
            "two classes. Check the export, and the settings `classes` and `ignore`."
        )
    left_out = [entry.name for entry in reading.entries if entry.ignored]
    encoding = reading.encoding + (f"; ignoring {listed(left_out)}" if left_out else "")
    return Legend(classes, census.codes, labels, encoding)
