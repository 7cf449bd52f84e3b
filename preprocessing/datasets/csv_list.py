"""A CSV list of images and masks, with an optional split and group for each."""

from pathlib import Path

from ...errors import InputError
from ..limits import MAX_FILES
from ..problems import Problems
from ..sources import File, Sample
from ..text_files import from_header, read_rows
from .listing import Listing, is_image
from .words import IMAGE_WORDS, MASK_WORDS, split_named, words


def lists_pairs(path: Path) -> bool:
    """Whether a CSV file that lies in a folder is a list of its images and masks."""
    try:
        rows = _table(path)
    except InputError:
        return False
    return len(rows) > 1 and {"image", "mask"} <= _columns(rows).keys()


def read(path: Path, problems: Problems) -> Listing:
    rows = _table(path)
    columns = _columns(rows) if len(rows) > 1 else {}
    if not {"image", "mask"} <= columns.keys():
        raise InputError(f"{path} needs the columns image and mask, and a row of paths under them.")
    if 2 * len(rows) > MAX_FILES:
        raise InputError(f"{path} lists more than {MAX_FILES:,} files, which is the limit.")
    samples: dict[str, Sample] = {}
    for row in rows[1:]:
        cells = {name: row[at] if at < len(row) else "" for name, at in columns.items()}
        image, mask = (cells[name].replace("\\", "/") for name in ("image", "mask"))
        split = split_named(cells.get("split", ""))
        if not image or not mask:
            message = f"names '{image or mask}' with no partner, so that row is left out."
            problems.warn("image without mask", message, path)
        elif cells.get("split") and not split:
            message = f"gives {image} the split '{cells['split']}'. Use train, val or test."
            problems.error("unknown split", message, path)
        else:
            files = File(str(path.parent / image)), File(str(path.parent / mask))
            sample = Sample(image, *files, split, cells.get("group") or None)
            if samples.setdefault(image, sample) != sample:
                problems.error("ambiguous pair", f"lists {image} in two ways. Keep one row.", path)
    return Listing(f"the list {path.name}", list(samples.values()))


def _table(path: Path) -> list[list[str]]:
    def is_header(row: list[str]) -> bool:
        names_masks = any(MASK_WORDS.intersection(words(cell)) for cell in row)
        return names_masks and sum(map(bool, row)) > 1 and not any(map(is_image, row))

    return from_header(read_rows(path), is_header)


def _columns(rows: list[list[str]]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, title in enumerate(map(words, rows[0])):
        holds_files = any(at < len(row) and is_image(row[at]) for row in rows[1:100])
        if holds_files and MASK_WORDS.intersection(title):
            columns.setdefault("mask", at)
        elif holds_files and (IMAGE_WORDS | {"file", "filename", "path"}).intersection(title):
            columns.setdefault("image", at)
        elif title in (("split",), ("subset",), ("set",)):
            columns["split"] = at
        elif title == ("group",):
            columns["group"] = at
    return columns
