"""A folder of predicted masks, made by any tool."""

from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import Path, PurePosixPath

import numpy as np

from ...errors import InputError
from ...preprocessing.datasets.listing import is_image, walk
from ...preprocessing.labels.classes import IGNORED, Legend
from ...preprocessing.labels.codes import (
    TRANSPARENT,
    Mask,
    colour_code,
    count_codes,
    recode,
    show_code,
    to_mask,
)
from ...preprocessing.parallel import map_ahead
from ...preprocessing.problems import listed
from ...preprocessing.sources import File
from ...preprocessing.survey import Example
from .labelled import Labelled

_NO_CLASS_MARKS = -1, 255, 65535, TRANSPARENT


class ForeignMasks:
    """Gives labels of the data. The one past its classes is "no class", which is always wrong."""

    def __init__(self, folder: Path, data: Labelled) -> None:
        self._files = _pair(folder, data)
        holders: dict[int, File] = {}
        indices: dict[int, int] = {}
        for file, codes, own_indices in map_ahead(self._census, data.examples):
            holders = dict.fromkeys(codes, file) | holders
            indices |= own_indices
        readings = _readings(data.legend, indices)
        self.encoding = min(readings, key=lambda name: _misfit(readings[name], set(holders)))
        table, no_class = readings[self.encoding], len(data.legend.classes)
        if unknown := sorted(holders.keys() - table.keys() - set(_NO_CLASS_MARKS)):
            raise InputError(
                f"{holders[unknown[0]]} and perhaps other masks hold "
                f"{listed(map(show_code, unknown))}, which is no class of the data. Save masks "
                "with the data's class ids or colours, which `segbench check` lists."
            )
        self._codes = np.array(sorted(holders))
        labels = np.array([table.get(code, IGNORED) for code in sorted(holders)], np.int32)
        self._labels = np.where(labels == IGNORED, no_class, labels)

    def __call__(self, example: Example) -> np.ndarray:
        codes = self._read(example).codes
        return recode(codes, lambda runs: self._labels[np.searchsorted(self._codes, runs)])

    def _census(self, example: Example) -> tuple[File, list[int], dict[int, int]]:
        mask = self._read(example)
        codes = count_codes(mask.codes)[0].tolist()
        return self._files[example.sample.name], codes, mask.palette_indices

    def _read(self, example: Example) -> Mask:
        file = self._files[example.sample.name]
        try:
            mask = to_mask(file.read())
        except InputError as error:
            raise InputError(f"{file} {error}") from None
        if mask.is_lossy:
            raise InputError(f"{file} has lossy compression, which alters classes. Save it as PNG.")
        if (height_width := mask.codes.shape)[::-1] != example.size:
            raise InputError(
                f"{file} is {height_width[1]}x{height_width[0]}, but its image is {example.size}. "
                "Scores are taken at the labels' own size, so save it at that."
            )
        return mask


def _readings(legend: Legend, palette_indices: dict[int, int]) -> dict[str, dict[int, int]]:
    """Each code's label, by what the codes may be."""
    own = dict(zip(legend.codes.tolist(), legend.labels.tolist(), strict=True))
    void = {code: label for code, label in own.items() if label == IGNORED}
    ids = {each.id: label for label, each in enumerate(legend.classes)}
    colours = {colour_code(*each.colour): label for label, each in enumerate(legend.classes)}
    by_id = dict.fromkeys(_NO_CLASS_MARKS, IGNORED) | void | ids
    indexed = {code: by_id[at] for code, at in palette_indices.items() if at in by_id}
    readings = {
        "class ids": void | ids,
        "the values of the data's own masks": own,
        "class colours": void | colours,
        "palette indices": indexed,
    }
    if len(legend.classes) == 2:
        readings |= {"0 and 1": {0: 0, 1: 1}, "black and white": {0: 0, 255: 1}}
    return readings


def _misfit(reading: dict[int, int], codes: set[int]) -> tuple[int, int]:
    """The best reading leaves the fewest codes unexplained, and then finds the most classes."""
    found = {reading.get(code, IGNORED) for code in codes} - {IGNORED}
    return len(codes - reading.keys()), -len(found)


def _pair(folder: Path, data: Labelled) -> dict[str, File]:
    """Each image's mask: the file with its name, or its truth's, and the most folders in common."""
    by_stem = defaultdict(list)
    for name in filter(is_image, walk(folder)):
        by_stem[PurePosixPath(name).stem].append(PurePosixPath(name))
    files, missing = {}, []
    for example in data.examples:
        image, truth = (Path(str(each)) for each in (example.sample.image, example.sample.mask))
        names = image.name, image.stem, PurePosixPath(example.sample.name).stem, truth.stem
        found = next((by_stem[name] for name in names if name in by_stem), [])
        kinship = [max(_shared_folders(each, own) for own in (image, truth)) for each in found]
        if not found:
            missing.append(example.sample.name)
        elif kinship.count(max(kinship)) > 1:
            raise InputError(f"{listed(found)} in {folder} could each be the mask of {image}.")
        else:
            files[example.sample.name] = File(str(folder / found[kinship.index(max(kinship))]))
    if missing:
        raise InputError(
            f"{folder} is not a model, and has no mask for {listed(missing, 3)} of the split "
            f"{data.split}. Name each mask as its image, or choose another --split."
        )
    for file, uses in Counter(files.values()).items():
        if uses > 1:
            raise InputError(
                f"{file} fits {uses} images. Keep the images' folders among the masks."
            )
    return files


def _shared_folders(one: PurePosixPath, other: Path) -> int:
    pairs = zip(reversed(one.parent.parts), reversed(other.parent.parts), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
