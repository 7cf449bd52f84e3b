"""What the words in a path say about a file: whether it is a mask, and which split it is in."""

import re
import unicodedata
from functools import lru_cache

MASK_WORDS = frozenset(
    "mask masks label labels labeled labelled annotation annotations annot ann anno gt gts "
    "groundtruth groundtruths ground truth seg segs segmentation segmentations target targets "
    "trimap trimaps lbl manual".split()
)
IMAGE_WORDS = frozenset(
    "image images img imgs jpeg jpegimages rgb input inputs photo photos picture pictures frame "
    "frames raw raws original originals sat".split()
)
_FILLER = frozenset("dir set data class semantic split".split())
_SPLITS = {
    **dict.fromkeys(("train", "training", "tr"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "ts"), "test"),
}
_ROLES = "|".join(MASK_WORDS | IMAGE_WORDS)


def words(name: str) -> tuple[str, ...]:
    """`trainImages_007` gives train, images, 7. macOS stores accents apart from their letters."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name)).casefold()
    spaced = re.sub(rf"^(train|val|test)({_ROLES})$", r"\1 \2", spaced)
    found = re.findall(r"\d+|[^\d\s_.,()\[\]-]+", spaced)
    return tuple(word.lstrip("0") or "0" for word in found)


def without_roles(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in parts if word not in MASK_WORDS and word not in IMAGE_WORDS)


@lru_cache(maxsize=4096)
def role_of(folder: str) -> str | None:
    """`mask` or `image`, by the deepest folder that says so."""
    for part in map(words, reversed(folder.split("/"))):
        if MASK_WORDS.intersection(part):
            return "mask"
        if IMAGE_WORDS.intersection(part):
            return "image"
    return None


def split_named(text: str) -> str | None:
    """The split that a folder, a file's stem or a table's cell is named after."""
    own = [word for word in without_roles(words(text)) if word not in _FILLER]
    if len(own) == 2 and re.fullmatch(r"20\d\d", own[1]):  # As in COCO's train2017.
        own.pop()
    return _SPLITS.get(own[0]) if len(own) == 1 else None


@lru_cache(maxsize=4096)
def split_of(folder: str) -> str | None:
    return next(filter(None, map(split_named, reversed(folder.split("/")))), None)


def place_of(folder: str, strict: bool) -> tuple[object, ...]:
    """What a folder of images and its folder of masks have in common.

    Loosely, that leaves out the whole of any name with a role: `701_StillsRaw`, `label_ids`.
    """
    place: list[str] = []
    for part in folder.split("/"):
        own = without_roles(words(part))
        if not split_named(part) and (strict or own == words(part)):
            place += [word for word in own if word not in _FILLER]
    return split_of(folder), *place
