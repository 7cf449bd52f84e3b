"""A user's own data: work out which layout it has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ..labels.class_files import find_class_table
from ..options import DataOptions
from ..problems import Problems, listed
from ..text_files import read_json
from . import coco, csv_list, labelme
from .listing import Listing, choose_table, is_image, walk
from .pairing import pair_files
from .split_lists import apply_split_lists
from .words import split_named


def read(root: Path, options: DataOptions, problems: Problems) -> Listing:
    if root.is_dir():
        names = walk(root)
        listing = _read_folder(root, names, problems)
    else:
        names = [path.name for path in sorted(root.parent.glob("*.*"))]
        listing, root = _read_file(root, problems), root.parent
    if options.classes:
        return replace(listing, table=choose_table(options, {}))
    return replace(listing, table=listing.table or find_class_table(root, names, problems))


def _read_file(path: Path, problems: Problems) -> Listing:
    if path.suffix.lower() in (".csv", ".tsv"):
        return csv_list.read(path, problems)
    if path.suffix.lower() == ".json" and coco.is_coco(content := read_json(path)):
        root = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
        return coco.read(root, {path.relative_to(root).as_posix(): content}, walk(root), problems)
    raise InputError(f"{path} is not a folder, a CSV list or COCO JSON. Unpack it if it is packed.")


def _read_folder(root: Path, names: Sequence[str], problems: Problems) -> Listing:
    if listing := _read_lists(root, names, problems):
        return listing
    if any("segmentationclass/" in name.lower() for name in names):
        listing = _read_voc(root, names, problems)
    else:
        listing = pair_files(root, names, problems)
    if not listing.samples and not problems.errors:
        listing = _read_annotations(root, names, problems)
    return replace(listing, samples=apply_split_lists(root, names, listing.samples, problems))


def _read_lists(root: Path, names: Sequence[str], problems: Problems) -> Listing | None:
    """One CSV list at the top of the folder, or one for each split."""
    tables = [root / name for name in names if "/" not in name and name.lower().endswith(".csv")]
    lists = list(filter(csv_list.lists_pairs, tables))
    if len(lists) < 2:
        return csv_list.read(lists[0], problems) if lists else None
    if not all(split_named(path.stem) for path in lists):
        raise InputError(f"{listed(lists)} each list images and masks. Set `data` to one of them.")
    samples = [
        replace(sample, split=split_named(path.stem))
        for path in lists
        for sample in csv_list.read(path, problems).samples
    ]
    return Listing(f"the lists {listed(path.name for path in lists)}", samples)


def _read_voc(root: Path, names: Sequence[str], problems: Problems) -> Listing:
    own = [
        name for name in names if {"jpegimages", "segmentationclass"} & {*name.lower().split("/")}
    ]
    found = Problems()
    listing = pair_files(root, own, found)
    # Most of VOC's images have only boxes.
    problems += [problem for problem in found if problem.kind != "image without mask"]
    return replace(listing, layout="Pascal VOC")


def _read_annotations(root: Path, names: Sequence[str], problems: Problems) -> Listing:
    documents, outlines = {}, {}
    for name in names:
        if name.lower().endswith(".json"):
            try:
                content = read_json(root / name)
                if coco.is_coco(content):
                    documents[name] = content
                elif outline := labelme.Outline.of(content):
                    outlines[name] = outline
            except InputError as error:
                problems.error("unreadable", str(error))
            except (AttributeError, TypeError):
                message = "is not complete COCO or LabelMe JSON. Export it again."
                problems.error("unreadable", message, root / name)
    if documents:
        return coco.read(root, documents, names, problems)
    if outlines:
        return labelme.read(root, outlines, names, problems)
    pictures = list(filter(is_image, names))
    found = (
        f"no masks that pair with its images, such as {pictures[0]}" if pictures else "no images"
    )
    raise InputError(
        f"{root} holds {found}. Put images in images/ and masks of the same names in masks/, or "
        "list the pairs in a CSV file with the columns image and mask."
    )
