"""COCO JSON: polygons and run-length masks, drawn by pycocotools."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..cache import digest
from ..labels.classes import ClassTable, Entry, means_no_class
from ..problems import Problems, listed
from ..rasters import Header, Raster
from ..sources import File, Sample
from .listing import Listing, is_image, stem
from .words import split_named, split_of, words


@dataclass(frozen=True, slots=True)
class CocoMask:
    name: str
    size: Header
    background: int
    objects: str
    """JSON for a list of (class id, segmentation). Text is far smaller than lists of floats."""

    def __str__(self) -> str:
        return self.name

    def stamp(self) -> str:
        return digest("coco", self.size, self.background, self.objects)

    def header(self) -> Header:
        return self.size

    def read(self) -> Raster:
        from pycocotools import mask as coco

        ids = np.full((self.size.height, self.size.width), self.background, np.int32)
        try:
            shapes = [
                (self._encode(shape), class_id) for class_id, shape in json.loads(self.objects)
            ]
            # Large objects first, so that a cup stays visible on its table.
            for shape, class_id in sorted(shapes, key=lambda pair: -int(coco.area(pair[0]))):
                ids[coco.decode(shape).astype(bool)] = class_id
        except Exception as error:  # pycocotools raises a bare Exception.
            raise InputError(f"has a damaged segmentation ({error}). Export it again.") from error
        return Raster(ids[..., None])

    def _encode(self, shape: Any) -> Any:
        from pycocotools import mask as coco

        height, width = self.size.height, self.size.width
        if isinstance(shape, list):
            polygons = [polygon for polygon in shape if len(polygon) >= 6] or [[0] * 6]
            return coco.merge(coco.frPyObjects(polygons, height, width))
        if shape["size"] != [height, width]:
            raise ValueError(f"its size is {shape['size']}, not [{height}, {width}]")
        is_compressed = isinstance(shape["counts"], str)
        return shape if is_compressed else coco.frPyObjects(shape, height, width)


def is_coco(content: Any) -> bool:
    if not isinstance(content, dict) or not {"images", "annotations", "categories"} <= set(content):
        return False
    # The key points of the same images come in a file of the same form.
    return "'keypoints':" not in str(content["categories"])


def read(
    root: Path, documents: Mapping[str, Any], names: Sequence[str], problems: Problems
) -> Listing:
    """`documents` holds the content of each JSON file, by its path below `root`."""
    by_file_name = defaultdict(list)
    for name in filter(is_image, names):
        by_file_name[name.rpartition("/")[2]].append(name)
    try:
        ids = _class_ids(list(documents.values()))
        samples = [
            sample
            for path, content in documents.items()
            for sample in _samples(root, path, content, ids, by_file_name, problems)
        ]
    except (KeyError, TypeError, ValueError) as error:
        paths = listed(root / path for path in documents)
        raise InputError(
            f"{paths} is not complete COCO JSON ({error!r}). Export it again."
        ) from error
    if len(ids) == 1:
        raise InputError(
            f"{root / next(iter(documents))} has no polygons or masks, at most boxes. "
            "Export the annotations as segmentations."
        )
    entries = [Entry(name, (at,), means_no_class(name), at) for name, at in ids.items()]
    return Listing("COCO JSON", samples, ClassTable(tuple(entries), "its categories"))


def _class_ids(documents: Sequence[Any]) -> dict[str, int]:
    """The id of each category in use, by name: two exports may number theirs differently."""
    ids: dict[str, int] = {}
    for content in documents:
        used = {each["category_id"] for each in content["annotations"] if each.get("segmentation")}
        for category in content["categories"]:
            name, wanted = str(category["name"]), int(category["id"])
            if category["id"] in used and name not in ids:
                ids[name] = max(ids.values()) + 1 if wanted in ids.values() else wanted
    ids.setdefault("background", max(ids.values()) + 1 if 0 in ids.values() else 0)
    return dict(sorted(ids.items(), key=lambda pair: pair[1]))


def _samples(
    root: Path,
    path: str,
    content: Any,
    ids: Mapping[str, int],
    by_file_name: Mapping[str, list[str]],
    problems: Problems,
) -> list[Sample]:
    folder = path.rpartition("/")[0]
    split = next(filter(None, map(split_named, words(stem(path)))), None) or split_of(folder)
    names = {category["id"]: str(category["name"]) for category in content["categories"]}
    objects, boxes = defaultdict(list), 0
    for each in content["annotations"]:
        if each.get("segmentation"):
            objects[each["image_id"]].append(
                (ids[names[each["category_id"]]], each["segmentation"])
            )
        else:
            boxes += 1
    if boxes:
        message = f"has {boxes:,} objects with only a box, whose pixels count as background."
        problems.warn("box without outline", message, root / path)
    samples = []
    for image in content["images"]:
        wanted = image["file_name"].replace("\\", "/")
        found = by_file_name.get(wanted.rpartition("/")[2], [])
        found = [name for name in found if f"/{name}".endswith(f"/{wanted}")] or found
        found = [name for name in found if name == f"{folder}/{wanted}".lstrip("/")] or found
        found = [name for name in found if split_of(name.rpartition("/")[0]) == split] or found
        if len(found) > 1:
            message = f"names {wanted}, which fits {listed(found)}. Give it its folder there."
            problems.error("ambiguous pair", message, root / path)
        elif not found:
            message = f"names {wanted}, which is not below {root} and is left out."
            problems.warn("mask without image", message, root / path)
        else:
            size = Header(int(image["width"]), int(image["height"]))
            shapes = json.dumps(objects[image["id"]])
            mask = CocoMask(f"{root / path} ({wanted})", size, ids["background"], shapes)
            own_split = split or split_of(found[0].rpartition("/")[0])
            samples.append(Sample(found[0], File(f"{root}/{found[0]}"), mask, own_split))
    return samples
