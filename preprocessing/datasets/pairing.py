"""Which mask belongs to which image, in folders as people arrange them."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from ..problems import Problems, listed
from ..sources import File, Sample
from .listing import Listing, is_image, report_orphans, stem
from .words import MASK_WORDS, place_of, role_of, split_of, without_roles, words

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
    if pairing.images:
        pairing = max(pairing, _by_name(pictures), key=_explained)
    elif not _explained(pairing):
        pairing = _by_name(pictures)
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
    pairing = _sides("folders of images and masks", names, lambda n: role_of(_folder(n)) == "mask")
    # Folders that say they hold images go first, so that `depth/` beside `rgb/` is no rival.
    unnamed = [name for name in pairing.images if not role_of(_folder(name))]
    pairing.images = [name for name in pairing.images if role_of(_folder(name))]
    for latecomers in ([], unnamed):
        pairing.images += latecomers
        _match(pairing, lambda folder: place_of(folder, strict=True))
        _match(pairing, lambda folder: place_of(folder, strict=False))
    return pairing


def _by_name(names: Sequence[str]) -> _Pairing:
    def is_mask(name: str) -> bool:
        own = [word for word in words(stem(name)) if not word.isdigit()]
        return bool(MASK_WORDS.intersection(own[:1] + own[-1:]))

    pairing = _sides("masks named as such, beside their images", names, is_mask)
    _match(pairing, lambda folder: folder)
    return pairing


def _sides(layout: str, names: Iterable[str], is_mask: Callable[[str], bool]) -> _Pairing:
    pairing = _Pairing(layout, [], [])
    for name in names:
        (pairing.masks if is_mask(name) else pairing.images).append(name)
    return pairing


def _match(pairing: _Pairing, place: Callable[[str], Hashable]) -> None:
    """Pair what shares a place, by ever looser readings of the names."""
    places = {folder: place(folder) for folder in set(map(_folder, pairing.images + pairing.masks))}
    sides = _grouped(
        pairing.images, pairing.masks, lambda names: [places[_folder(name)] for name in names]
    )
    pairing.images, pairing.masks = [], []
    for images, masks in sides:
        at_first = len(images)
        for keys in (_same_stem, _same_but_for_roles, _same_but_for_affixes):
            # Among leftovers, a shared affix means nothing: they are orphans.
            if images and masks and (keys is not _same_but_for_affixes or len(images) == at_first):
                images, masks = _pair_by(keys, images, masks, pairing)
        pairing.images += images
        pairing.masks += masks


def _pair_by(
    keys: Keys, images: list[str], masks: list[str], pairing: _Pairing
) -> tuple[list[str], list[str]]:
    spare_images, spare_masks = [], []
    for its_images, its_masks in _grouped(images, masks, keys):
        if len(its_images) == len(its_masks) == 1:
            pairing.pairs[its_images[0]] = its_masks[0]
        elif its_images and its_masks:
            pairing.ambiguous.append((its_images, its_masks))
        else:
            spare_images += its_images
            spare_masks += its_masks
    return spare_images, spare_masks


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
