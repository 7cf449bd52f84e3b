"""A table of classes, held against what the masks really hold."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..problems import Problems, listed
from . import soft
from .census import Census
from .classes import ClassTable, Entry, Reading
from .codes import TRANSPARENT, colour_code, show_code
from .inference import ignore_marks

_STRAY_SHARE = 1e-3
_STRAY_SHARE_OF_SOFT_MASKS = 0.1


def match(census: Census, table: ClassTable, problems: Problems) -> Reading | None:
    """The masks as the table reads them. None if they contradict a table that is not binding."""
    reading = max(_readings(census, table), key=lambda each: _claimed(census, each) @ census.pixels)
    _refuse_blurred_ids(census, reading)
    is_soft = soft.is_soft(census) and not _claimed(census, reading).all()
    if is_soft:
        encoding = f"{reading.encoding}, with blurred edges snapped to the nearest"
        reading = Reading(soft.snap(census, reading.entries), encoding)
    marks = ignore_marks(census) | {
        code for code, at in census.palette_indices().items() if at == 255
    }
    unlisted = ~_claimed(census, reading) & ~np.isin(census.codes, [*marks, TRANSPARENT])
    if not unlisted.any():
        return reading

    share = census.pixels[unlisted].sum() / census.pixels.sum()
    commonest = census.codes[unlisted][np.argsort(-census.pixels[unlisted])].tolist()
    shown = listed(show_code(code, census.has_colours) for code in commonest)
    found = (
        f"{table.origin} does not list {shown}, which the masks hold in {share:.2%} of their "
        f"pixels, as in {census.holder(commonest[0])}."
    )
    # An id that fills areas is a class, however rare, and the table may then be off by one.
    is_class = not (is_soft or census.has_colours) and census.is_solid[unlisted].any()
    if not is_class and share < (_STRAY_SHARE_OF_SOFT_MASKS if is_soft else _STRAY_SHARE):
        problems.warn("stray values", f"{found} Those pixels are ignored.")
        return reading
    if table.binding:
        raise InputError(f"{found} List each one, under the name 'void' if it is to be ignored.")
    example = json.dumps({"NAME": show_code(commonest[0], census.has_colours)})
    fix = f"Correct it, or name the classes in a file of your own, as in {example}: classes=FILE."
    problems.warn("class file", f"{found} The file is not used. {fix}")
    return None


def _readings(census: Census, table: ClassTable) -> list[Reading]:
    """What a table's values may refer to. The first of those that explain most pixels wins."""

    def reading(encoding: str, codes: Callable[[Entry], tuple[int, ...]]) -> Reading:
        entries = [replace(entry, codes=codes(entry)) for entry in table.entries]
        return Reading(entries, f"{encoding} from {table.origin}")

    def colour(entry: Entry) -> tuple[int, ...]:
        return (colour_code(*entry.colour),) if entry.colour else ()

    at_index = {index: code for code, index in census.palette_indices().items()}
    readings = [
        reading("colours" if census.has_colours else "class ids", lambda entry: entry.codes),
        reading("colours", colour),
        reading(
            "palette indices", lambda e: tuple(at_index[at] for at in e.codes if at in at_index)
        ),
    ]
    both = reading("ids and colours", lambda entry: tuple({*entry.codes, *colour(entry)}))
    claims = [code for entry in both.entries for code in entry.codes]
    if len(claims) == len(set(claims)):
        readings.append(both)
    if [entry.codes for entry in table.entries] == [(0,), (1,)] and 255 in census.codes:
        white = reading("binary, with names", lambda entry: (255 * entry.codes[0],))
        if soft.is_soft(census) or 1 not in census.codes:
            return [white._replace(entries=[replace(e, id=e.codes[0]) for e in white.entries])]
    return readings


def _claimed(census: Census, reading: Reading) -> np.ndarray:
    return np.isin(census.codes, [code for entry in reading.entries for code in entry.codes])


def _refuse_blurred_ids(census: Census, reading: Reading) -> None:
    codes = sorted(code for entry in reading.entries for code in entry.codes)
    if census.is_lossy and not census.has_colours and 1 in np.diff(codes):
        mask = next(each.sample.mask for each in census.examples if each.mask.is_lossy)
        raise InputError(
            f"{mask} was saved with lossy compression, which turns a class id into its neighbours. "
            "Export the masks again as PNG."
        )
