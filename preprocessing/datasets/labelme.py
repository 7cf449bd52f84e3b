"""LabelMe JSON: one file of shapes for each image. LabelMe's own package would bring in Qt."""

import base64
import math
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ...errors import InputError
from ..labels.classes import ClassTable, Entry, means_no_class
from ..problems import Problems
from ..rasters import Header, Raster, decode
from ..sources import File, Sample, file_stamp
from ..text_files import read_json
from .listing import Listing, is_image, report_orphans, stem
from .words import split_of

# The widths at which LabelMe's own converter draws them.
_LINE_WIDTH = 10
_POINT_RADIUS = 5
_BACKGROUND = ("background", "_background_")


@dataclass(frozen=True)
class Outline:
    """What the listing needs of a file. Its embedded copy of the image is let go."""

    image_path: str
    labels: frozenset[str]

    @classmethod
    def of(cls, content: Any) -> "Outline | None":
        if not isinstance(content, dict) or not {"shapes", "imagePath"} <= set(content):
            return None
        labels = frozenset(str(shape.get("label")) for shape in content["shapes"])
        return cls(str(content["imagePath"]).replace("\\", "/"), labels)


@dataclass(frozen=True, slots=True)
class LabelMeMask:
    path: str
    image: File
    labels: tuple[str, ...]
    """The data set's labels. Their ids count from 1, after the background."""

    def __str__(self) -> str:
        return self.path

    def stamp(self) -> str:
        return f"{file_stamp(self.path)}|{self.image.stamp()}|{self.labels}"

    def header(self) -> Header:
        content, upright = read_json(Path(self.path)), self.image.header().upright
        width, height = content.get("imageWidth"), content.get("imageHeight")
        return Header(width or upright.width, height or upright.height)

    def read(self) -> Raster:
        canvas = Image.new("I", self.header().stored)
        for shape in read_json(Path(self.path))["shapes"]:
            label = str(shape.get("label"))
            try:
                _draw(canvas, shape, 0 if label in _BACKGROUND else self.labels.index(label) + 1)
            except (KeyError, TypeError, ValueError) as error:
                message = f"has a damaged shape '{label}' ({error}). Draw it again in LabelMe."
                raise InputError(message) from error
        return Raster(np.asarray(canvas)[..., None])


def read(
    root: Path, outlines: Mapping[str, Outline], names: Sequence[str], problems: Problems
) -> Listing:
    labels = tuple(sorted({label for each in outlines.values() for label in each.labels}))
    labels = tuple(label for label in labels if label not in _BACKGROUND)
    images = {name for name in names if is_image(name)}
    by_stem: dict[str, list[str]] = {}
    for name in images:
        by_stem.setdefault(stem(name), []).append(name)
    samples, lost = [], []
    for path, outline in outlines.items():
        folder = posixpath.dirname(path)
        # Files get renamed and moved after labelling, so a twin beside the JSON file comes first.
        namesakes = by_stem.get(stem(path), [])
        beside = [name for name in namesakes if posixpath.dirname(name) == folder]
        stated = images & {posixpath.normpath(posixpath.join(folder, outline.image_path))}
        found = next((list(each) for each in (beside, stated, namesakes) if len(each) == 1), None)
        if found:
            image = File(f"{root}/{found[0]}")
            mask = LabelMeMask(f"{root}/{path}", image, labels)
            samples.append(Sample(found[0], image, mask, split_of(posixpath.dirname(found[0]))))
        else:
            lost.append(root / path)
    unlabelled = sorted(images - {sample.name for sample in samples})
    report_orphans((root / name for name in unlabelled), lost, problems)
    entries = [
        Entry(name, (at,), means_no_class(name), at)
        for at, name in enumerate(("background", *labels))
    ]
    return Listing("LabelMe JSON", samples, ClassTable(tuple(entries), "its labels"))


def _draw(canvas: Image.Image, shape: Mapping[str, Any], class_id: int) -> None:
    pen = ImageDraw.Draw(canvas)
    points = [(float(x), float(y)) for x, y in shape["points"]]
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle" | "rotation":
            pen.polygon(points, class_id, class_id)
        case "rectangle":
            xs, ys = zip(*points, strict=True)
            pen.rectangle((min(xs), min(ys), max(xs), max(ys)), class_id)
        case "circle" | "point" as kind:
            radius = math.dist(*points) if kind == "circle" else _POINT_RADIUS
            pen.circle(points[0], radius, class_id)
        case "line" | "linestrip":
            pen.line(points, class_id, _LINE_WIDTH)
        case "mask":
            inside = decode(base64.b64decode(shape["mask"])).values[..., 0] > 0
            pen.bitmap((int(points[0][0]), int(points[0][1])), Image.fromarray(inside), class_id)
        case other:
            raise ValueError(f"its type is '{other}'")
