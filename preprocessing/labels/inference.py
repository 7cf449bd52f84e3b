"""The classes of masks that come with no class file, decided once for the whole data set."""

import numpy as np

from ...errors import InputError
from ..limits import MAX_CLASSES
from ..problems import Problems, listed
from . import soft
from .census import Census
from .classes import Entry, Reading
from .codes import COLOUR, TRANSPARENT, colour_code, rgb_of, show_code

_FIXES = (
    "Use classes=binary if all that is not black is one class, or classes=FILE to name the true "
    "values or colours."
)
_STRAY_SHARE = 1e-4
_GREY_LEVELS_APART = 20


def _voc_colour(index: int) -> int:
    channels = (sum((index >> 3 * bit + at & 1) << 7 - bit for bit in range(3)) for at in range(3))
    return colour_code(*channels)


_VOC_INDICES = {_voc_colour(index): index for index in range(256)}


def infer(census: Census, problems: Problems) -> Reading:
    if soft.is_soft(census):
        return _soft(census)
    _refuse_what_is_no_class_map(census)
    if census.has_colours:
        return _colours(census, problems)
    _refuse_mixed_binaries(census)
    values = [code for code in census.codes.tolist() if 0 <= code < COLOUR]
    if values in ([0, 255], [0, 65535], [255]):
        return binary(census)
    marks = ignore_marks(census)
    suffix = "".join(f"; {mark} is ignored" for mark in marks if mark >= 0)
    entries = [entry for entry in every_value(census).entries if entry.codes[0] not in marks]
    return Reading(entries, f"class ids{suffix}")


def ignore_marks(census: Census) -> set[int]:
    """Values that mean "no label": negative ones, and the highest one beside small ids."""
    values = [code for code in census.codes.tolist() if 0 <= code < COLOUR]
    marks = {code for code in census.codes.tolist() if code < 0}
    if len(values) > 2 and values[-1] in (255, 65535):
        # 0, 128, 255 are grey levels, and 253, 254, 255 the end of a long list of ids.
        others = values[:-1]
        are_levels = min(np.diff(others)) >= _GREY_LEVELS_APART * values[-1] // 255
        if not are_levels and others[-1] + 1 < values[-1]:
            marks.add(values[-1])
    return marks


def binary(census: Census) -> Reading:
    """Black or transparent is background, and all else foreground."""
    codes = census.codes[census.codes >= 0]
    is_background = (codes == 0) | (codes == TRANSPARENT)
    encoding = "binary"
    if soft.is_soft(census):
        bright = [code for code in soft.plateaus(census) if _brightness(code) > 16]
        peaks = [0, *(bright or [max(codes.tolist(), key=_brightness)])]
        is_background = soft.nearest(census, peaks)[0][census.codes >= 0] == 0
        encoding = "binary with blurred edges, cut halfway"
    elif TRANSPARENT in codes and set(codes.tolist()) == {0, TRANSPARENT}:
        is_background = codes == TRANSPARENT  # Black ink on a clear layer.
    foreground = codes[~is_background].tolist()
    own_id = foreground[0] if len(foreground) == 1 and 0 < foreground[0] < COLOUR else 1
    entries = [
        Entry("background", tuple(codes[is_background].tolist()), id=0),
        Entry("foreground", tuple(foreground), id=255 if 255 in foreground[-1:] else own_id),
    ]
    return Reading(entries, encoding)


def every_value(census: Census) -> Reading:
    """Each value or colour is a class."""
    codes = [code for code in census.codes.tolist() if code >= 0]
    if census.has_colours:
        entries = [Entry(show_code(code, True), (code,), colour=rgb_of(code)) for code in codes]
        return Reading(entries, "colours")
    entries = [
        Entry(show_code(code), (code,), id=None if code >= COLOUR else code) for code in codes
    ]
    return Reading(entries, "class ids")


def _brightness(code: int) -> int:
    return max(rgb_of(code)) if code >= COLOUR else code


def _soft(census: Census) -> Reading:
    peaks = soft.plateaus(census)
    if len(peaks) == 2 and not soft.hides_a_class(census, peaks):
        if _brightness(peaks[0]) <= 16:
            return binary(census)
        entries = [Entry(show_code(code, True), (code,), colour=rgb_of(code)) for code in peaks]
        return Reading(soft.snap(census, entries), "two colours with blurred edges, cut halfway")
    worst = max(census.examples, key=lambda each: (each.mask.is_lossy, len(each.mask.counts)))
    cause = "lossy compression" if census.is_lossy else "antialiased edges"
    raise InputError(
        f"{worst.sample.mask} holds {len(worst.mask.counts):,} values because of {cause}, and the "
        f"masks can be read in more than one way. {_FIXES} Best of all, export them again as PNG, "
        "without smoothing."
    )


def _colours(census: Census, problems: Problems) -> Reading:
    _refuse_ids_among_colours(census)
    codes = [code for code in census.codes.tolist() if code >= 0]
    is_voc = all(code in _VOC_INDICES for code in codes)
    indices = census.palette_indices()
    has_voc_palette = bool(indices) and indices.items() <= _VOC_INDICES.items()
    if has_voc_palette or (is_voc and _voc_colour(255) in codes):
        numbered = sorted((_VOC_INDICES[code], code) for code in codes)
        entries = [
            Entry(str(index), (code,), index == 255, index, rgb_of(code))
            for index, code in numbered
        ]
        return Reading(entries, "Pascal VOC's palette")
    stray = census.codes[~census.is_solid & (census.pixels < _STRAY_SHARE * census.pixels.sum())]
    strays = set() if indices else set(stray.tolist())
    if strays:
        shown = listed(show_code(code, True) for code in sorted(strays))
        message = f"and perhaps other masks hold a few stray pixels of {shown}, which are ignored."
        problems.warn("stray values", message, census.holder(min(strays)))
    others = set(indices.values()) - {255}
    ignored_index = 255 if len(others) > 1 and max(others) < 128 else -1
    entries = [
        Entry(
            show_code(code, True),
            (code,),
            indices.get(code) == ignored_index,
            indices.get(code),
            rgb_of(code),
        )
        for code in sorted(codes, key=lambda code: (code != TRANSPARENT, indices.get(code, code)))
        if code not in strays
    ]
    return Reading(entries, "palette colours" if indices else "colours")


def _refuse_what_is_no_class_map(census: Census) -> None:
    codes = census.codes
    if _look_like_instances(census):
        cause = "seem to number objects, not classes"
    elif len(codes) > MAX_CLASSES:
        cause = f"are past the limit of {MAX_CLASSES:,} classes"
    elif (census.has_colours or codes[-1] < 256) and 64 < len(codes) > 4 * census.is_solid.sum():
        cause = "vary like a photograph or a map of probabilities"
    else:
        return
    busiest = max(census.examples, key=lambda each: len(each.mask.counts))
    raise InputError(
        f"{busiest.sample.mask} and the other masks hold {len(codes):,} values, which {cause}. "
        f"{_FIXES} If every value is a class, use classes=ids."
    )


def _look_like_instances(census: Census) -> bool:
    present = set(census.codes.tolist())
    if len(present) > 20 and len(census.examples) > 2 and np.mean(census.files == 1) > 0.9:
        return True
    # Cityscapes and its kin write class * 1000 + instance.
    starts = [code for code in present if code % 1000 == 0 < code and code - 1 not in present]
    if sum({code + 1, code + 2} <= present for code in starts if code < COLOUR) > 1:
        return True
    number = census.palette_indices() or {code: code for code in present}
    highest = set()
    for _, held in census.codes_by_file():
        numbers = {number[code] for code in held} - {0}
        if 254 not in numbers:
            numbers.discard(255)
        if len(numbers) != max(numbers, default=0):
            return False
        highest.add(len(numbers))
    return len(highest - {0}) > 2 and max(highest) > 5


def _refuse_mixed_binaries(census: Census) -> None:
    if census.codes.tolist() == [0, 1, 255] and not census.holder(1, 255):
        raise InputError(
            f"{census.holder(1)} marks objects with 1 and {census.holder(255)} with 255, which may "
            "mean the same or mean 'ignore'. Use classes=binary if both are foreground, or "
            "classes=ids with ignore=255 if not."
        )


def _refuse_ids_among_colours(census: Census) -> None:
    files = list(census.codes_by_file())
    coloured = [(mask, held) for mask, held in files if max(held - {TRANSPARENT} | {0}) >= COLOUR]
    seen_with_colours = set().union(*(held for _, held in coloured))
    for mask, held in files:
        if any(0 < code < 64 for code in held - seen_with_colours):
            raise InputError(
                f"{mask} holds class ids, but {coloured[0][0]} holds colours. Save all masks one "
                "way, or use classes=FILE to give each class both its id and its colour."
            )
