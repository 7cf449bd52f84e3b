"""Data sets. Each reader lists the images and masks of one family of layouts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import InputError, UnknownNameError
from ..options import DataOptions
from ..problems import Problems
from . import camvid, cityscapes, demo, folder, msrc, nyuv2
from .listing import Listing


@dataclass(frozen=True)
class Reader:
    read: Callable[[Path, DataOptions, Problems], Listing]
    recognise: Callable[[Path], bool] = lambda root: False
    locate: Callable[[DataOptions], Path] | None = None
    """Where the files are when the user names none."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit this data better than the general defaults."""
    is_synthetic: bool = False

    def root(self, options: DataOptions) -> Path:
        if options.data and self.is_synthetic:
            raise InputError("The demo is generated. Leave out `data`, or leave out `dataset`.")
        if options.data:
            return options.data.expanduser().resolve()
        if not self.locate:
            raise InputError(f"dataset={options.dataset} needs `data`, the folder that holds it.")
        return self.locate(options)


READERS: dict[str, Reader] = {
    "demo": Reader(demo.read, locate=demo.locate, defaults=demo.DEFAULTS, is_synthetic=True),
    "camvid": Reader(camvid.read, camvid.recognise, camvid.download),
    "cityscapes": Reader(cityscapes.read, cityscapes.recognise),
    "nyuv2": Reader(nyuv2.read, nyuv2.recognise),
    "msrc": Reader(msrc.read, msrc.recognise),
    "folder": Reader(folder.read),
}


def choose_reader(options: DataOptions) -> str:
    """The data set that the settings name, or else the one whose layout `data` has."""
    if options.dataset is not None and options.dataset not in READERS:
        raise UnknownNameError("dataset", options.dataset, READERS)
    if options.data is None:
        return options.dataset or "demo"
    root = options.data.expanduser()
    if not root.exists():
        raise InputError(f"{root.absolute()} does not exist. Set `data` to the data's folder.")
    recognised = (name for name, reader in READERS.items() if reader.recognise(root))
    return options.dataset or next(recognised, "folder")
