"""What a data set's reader returns, and the file listing that all readers share."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ..labels.class_files import read_class_file
from ..labels.classes import ClassTable
from ..labels.legend import FORCED_READINGS
from ..limits import MAX_FILES
from ..options import DataOptions
from ..problems import Problems
from ..sources import File, Sample

IMAGE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm")
)
_CLUTTER = frozenset(("__macosx", "thumbs.db", "desktop.ini", "mlruns", "mlartifacts"))


@dataclass(frozen=True)
class Listing:
    layout: str
    """How the files were understood, in words."""
    samples: list[Sample]
    table: ClassTable | None = None
    shares: Mapping[str, float] | None = None
    """The shares of val and test, where samples have no split and the usual ones do not suit."""


def choose_table(options: DataOptions, schemes: Mapping[str, ClassTable]) -> ClassTable | None:
    """The scheme or the class file that `classes` names. The first scheme is the default."""
    if options.classes is None:
        return next(iter(schemes.values()), None)
    if options.classes in schemes or options.classes in FORCED_READINGS:
        return schemes.get(options.classes)
    path = Path(options.classes).expanduser()
    for candidate in (path, (options.data or Path()).expanduser() / path):
        if candidate.is_file():
            return read_class_file(candidate)
    choices = ", ".join([*schemes, *FORCED_READINGS])
    raise InputError(f"classes={options.classes} is not a file, nor one of {choices}.")


def walk(root: Path) -> list[str]:
    """Every file below `root` but the hidden ones and the clutter, as sorted POSIX paths."""
    found: list[str] = []

    def visit(folder: str, prefix: str, ancestors: frozenset[str]) -> None:
        real = os.path.realpath(folder)
        if real in ancestors:  # A link that leads back up.
            return
        for entry in _entries(folder):
            if entry.is_dir():
                visit(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
            else:
                found.append(prefix + entry.name)
        if len(found) > MAX_FILES:
            raise InputError(
                f"{root} holds more than {MAX_FILES:,} files, which is the limit. "
                "Point `data` at a part of it, or at a CSV list."
            )

    visit(str(root), "", frozenset())
    return sorted(found)


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def stem(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0]


def find_below(root: Path, name: str, depth: int = 2) -> Path | None:
    """The file or folder of this name, in any letter case, that is nearest to `root`."""
    folders = [root] if root.is_dir() else []
    for _ in range(depth):
        entries = [entry for folder in folders for entry in _entries(folder)]
        if found := [entry for entry in entries if entry.name.lower() == name.lower()]:
            return Path(found[0])
        folders = [Path(entry) for entry in entries if entry.is_dir()]
    return None


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be read ({error.strerror}).") from error
    wanted = [entry for entry in visible if entry.name.lower() not in _CLUTTER]
    return sorted(wanted, key=lambda entry: entry.name)


def images_by_key(folder: Path | None, pattern: str = "(.*)") -> dict[str, File]:
    """The images below a folder whose stems fit the pattern, by what its first group captures."""
    found: dict[str, File] = {}
    for name in filter(is_image, walk(folder) if folder else ()):
        if match := re.fullmatch(pattern, stem(name), re.IGNORECASE):
            file = File(f"{folder}/{name}")
            if found.setdefault(match[1], file) is not file:
                raise InputError(f"{file} and {found[match[1]]} have the same name. Keep one.")
    return found


def pair_up(
    images: Mapping[str, File], masks: Mapping[str, File], problems: Problems
) -> dict[str, tuple[File, File]]:
    """The images and masks that share a key. The rest are reported."""
    report_orphans(
        (image for key, image in images.items() if key not in masks),
        (mask for key, mask in masks.items() if key not in images),
        problems,
    )
    return {key: (image, masks[key]) for key, image in images.items() if key in masks}


def report_orphans(images: Iterable[object], masks: Iterable[object], problems: Problems) -> None:
    for image in images:
        problems.warn("image without mask", "has no mask, and is left out.", image)
    for mask in masks:
        problems.warn("mask without image", "has no image, and is left out.", mask)
