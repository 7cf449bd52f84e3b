"""Which mask belongs to which image, in folders as people arrange them."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product, takewhile
from pathlib import Path

from ..problems import Problems, listed
from ..sources import File, Sample
from .listing import Listing, is_image, report_orphans, stem
from .words import MASK_WORDS, place_of, role_of, split_of, without_roles, words

Place = Callable[[str], Hashable]
"""Gives each folder a key. A folder of images and its folder of masks get the same one."""
Keys = Callable[[Sequence[str]], list[Hashable]]
"""Gives each name on one side a key. An image and its mask get the same one."""


@dataclass
class _Pairing:
    layout: str
    images: list[str]
    masks: list[str]
    """As pairs are found, these two lists keep only the files that have no partner yet."""
    pairs: dict[str, str] = field(default_factory=dict)
    ambiguous: list[tuple[list[str], list[str]]] = field(default_factory=list)


def pair_files(root: Path, names: Sequence[str], problems: Problems) -> Listing:
    pictures = list(filter(is_image, names))
    pairing = _by_folder(pictures)
    if pairing.images or pairing.masks:
        pairing = max(pairing, _by_name(pictures), key=_explained)
    if not _explained(pairing):
        return Listing(pairing.layout, [])
    for images, masks in pairing.ambiguous:
        problems.error(
            "ambiguous pair",
            f"{listed(images)} and {listed(masks)} can be paired in more than one way. Move the "
            "spare files out, or list the pairs in a CSV file with the columns image and mask.",
            root,
        )
    report_orphans(
        (root / name for name in pairing.images), (root / name for name in pairing.masks), problems
    )
    samples = [
        Sample(image, File(f"{root}/{image}"), File(f"{root}/{mask}"), split_of(_folder(image)))
        for image, mask in sorted(pairing.pairs.items())
    ]
    return Listing(pairing.layout, samples)


def _explained(pairing: _Pairing) -> int:
    return len(pairing.pairs) + len(pairing.ambiguous)


def _folder(name: str) -> str:
    return name.rpartition("/")[0]


def _by_folder(names: Sequence[str]) -> _Pairing:
    places = [partial(place_of, strict=strict) for strict in (True, False)]
    return _pair("folders of images and masks", names, lambda name: role_of(_folder(name)), places)


def _by_name(names: Sequence[str]) -> _Pairing:
    def role(name: str) -> str:
        own = [word for word in words(stem(name)) if not word.isdigit()]
        return "mask" if MASK_WORDS.intersection(own[:1] + own[-1:]) else "image"

    return _pair("masks named as such, beside their images", names, role, [str])


def _pair(
    layout: str, names: Sequence[str], role: Callable[[str], str | None], places: Sequence[Place]
) -> _Pairing:
    """Pair what shares a place, by ever looser readings of the places and of the names.

    Files of no role count as images, but wait their turn, so that `depth/` is no rival to `rgb/`.
    """
    by_role = defaultdict(list)
    for name in names:
        by_role[role(name)].append(name)
    # Where any names match, a shared affix among the rest means nothing: those are orphans.
    for readings in ((_same_stem, _same_but_for_roles), (_same_but_for_affixes,)):
        pairing = _Pairing(layout, [], by_role["mask"])
        for images in (by_role["image"], by_role[None]):
            pairing.images += images
            for place, keys in product(places, readings):
                _match(pairing, place, keys)
        if _explained(pairing):
            break
    return pairing


def _match(pairing: _Pairing, place: Place, keys: Keys) -> None:
    places = {folder: place(folder) for folder in set(map(_folder, pairing.images + pairing.masks))}
    sides = _grouped(
        pairing.images, pairing.masks, lambda names: [places[_folder(name)] for name in names]
    )
    pairing.images, pairing.masks = [], []
    for images, masks in sides:
        groups = _grouped(images, masks, keys) if images and masks else [(images, masks)]
        for its_images, its_masks in groups:
            if len(its_images) == len(its_masks) == 1:
                pairing.pairs[its_images[0]] = its_masks[0]
            elif its_images and its_masks:
                pairing.ambiguous.append((its_images, its_masks))
            else:
                pairing.images += its_images
                pairing.masks += its_masks


def _grouped(images: list[str], masks: list[str], keys: Keys) -> list[tuple[list[str], list[str]]]:
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((images, masks)):
        for name, key in zip(names, keys(names), strict=True):
            groups[key][side].append(name)
    return list(groups.values())


def _bare(name: str) -> str:
    """The stem, less a second extension as in `a.jpg.png`."""
    return stem(stem(name)) if is_image(stem(name)) else stem(name)


def _same_stem(names: Sequence[str]) -> list[Hashable]:
    return [unicodedata.normalize("NFC", _bare(name)) for name in names]


def _same_but_for_roles(names: Sequence[str]) -> list[Hashable]:
    return [without_roles(words(_bare(name))) for name in names]


def _same_but_for_affixes(names: Sequence[str]) -> list[Hashable]:
    """Less the words that open or close every name, as in `scan_7_t1` and `outline_7`."""
    parts = [words(_bare(name)) for name in names]
    if len(set(parts)) < 2:
        return [
            tuple(filter(str.isdigit, part)) or name
            for part, name in zip(parts, names, strict=True)
        ]
    start = _words_in_common(parts)
    end = _words_in_common([part[start:][::-1] for part in parts])
    return [part[start : len(part) - end] for part in parts]


def _words_in_common(parts: Sequence[tuple[str, ...]]) -> int:
    columns = zip(*parts, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
