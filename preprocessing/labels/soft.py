"""Masks whose edges were blurred by JPEG or antialiasing: a few true values among many others."""

from dataclasses import replace

import numpy as np

from .census import Census
from .classes import Entry
from .codes import TRANSPARENT, code_colours

# Distances are the largest difference in any channel, in 8-bit levels.
_NOISE = 32
_NEAR = 48


def _positions(census: Census, codes: np.ndarray) -> np.ndarray:
    if census.has_colours:
        return code_colours(codes)
    levels = np.where(codes == TRANSPARENT, 0, codes)[:, None]
    is_16_bit = census.codes[census.codes != TRANSPARENT].max(initial=0) > 255
    return levels / 257 if is_16_bit else levels


def nearest(census: Census, targets: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """For each code in the masks: which target is nearest, and how far it is."""
    found = _positions(census, census.codes)
    best, which = np.full(len(found), np.inf), np.zeros(len(found), int)
    for index, target in enumerate(_positions(census, np.array(targets))):
        distance = np.abs(found - target).max(axis=1)
        which[distance < best] = index
        best = np.minimum(best, distance)
    return which, best


def plateaus(census: Census) -> list[int]:
    """The values that fill areas, leaving out those that are only noise on a commoner one."""
    # White lines, such as cracks, can be too thin to have an inside.
    candidates = np.flatnonzero(census.is_solid | (census.codes == 255))
    candidates = candidates[np.argsort(-census.pixels[candidates], kind="stable")]
    positions = _positions(census, census.codes)
    kept: list[int] = []
    for index in candidates.tolist():
        if (np.abs(positions[kept] - positions[index]).max(axis=1) > _NOISE).all():
            kept.append(index)
    return sorted(census.codes[kept].tolist())


def is_soft(census: Census) -> bool:
    if census.is_lossy:
        return True
    peaks = plateaus(census)
    if len(peaks) < 2:
        return False
    between = ~census.is_solid & (nearest(census, peaks)[1] > _NOISE / 4)
    return bool(between.sum() > max(2, census.is_solid.sum()))


def hides_a_class(census: Census, peaks: list[int]) -> bool:
    """Whether more pixels lie far from every plateau than blurred edges would explain."""
    which, distance = nearest(census, peaks)
    smallest = np.bincount(which, census.pixels, len(peaks)).min()
    return bool(census.pixels[distance > _NEAR].sum() > 0.3 * smallest)


def snap(census: Census, entries: list[Entry]) -> list[Entry]:
    """Give each entry the codes nearest to its own.

    Between two classes there is one right answer. Among more, a blend of two can look like a third,
    so a value that is near none is left to be ignored.
    """
    owners = [index for index, entry in enumerate(entries) for _ in entry.codes]
    which, distance = nearest(census, [code for entry in entries for code in entry.codes])
    owner = np.where((distance <= _NEAR) | (len(owners) == 2), np.take(owners, which), -1)
    return [
        replace(entry, codes=(*entry.codes, *census.codes[owner == index].tolist()))
        for index, entry in enumerate(entries)
    ]
