"""Where an image or a mask comes from. Sources are plain data, so workers can be sent them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from ..errors import InputError
from .rasters import Header, Raster, decode, read_header, turn_upright


class Source(Protocol):
    """A file, an entry in one, or shapes to draw. `str()` names it in messages."""

    def stamp(self) -> str:
        """Quick to get, and different whenever the content may be."""

    def header(self) -> Header: ...

    def read(self) -> Raster: ...


@contextmanager
def readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error}).") from error


def file_stamp(path: str | Path) -> str:
    with readable():
        status = os.stat(path)
    # The change time catches an edit whose size and modification time were put back.
    return f"{path}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"


@dataclass(frozen=True, slots=True)
class File:
    path: str

    def __str__(self) -> str:
        return self.path

    def stamp(self) -> str:
        return file_stamp(self.path)

    def header(self) -> Header:
        with readable(), open(self.path, "rb") as stream:
            return read_header(stream)

    def read(self) -> Raster:
        with readable():
            return decode(Path(self.path).read_bytes())


@dataclass(frozen=True, slots=True)
class Turned:
    """A mask that was drawn on an image's stored pixels, turned as EXIF turns that image."""

    source: Source
    orientation: int

    def __str__(self) -> str:
        return str(self.source)

    def stamp(self) -> str:
        return f"{self.source.stamp()}|turned {self.orientation}"

    def header(self) -> Header:
        return self.source.header()._replace(orientation=self.orientation)

    def read(self) -> Raster:
        raster = self.source.read()
        return replace(raster, values=turn_upright(raster.values, self.orientation))


@dataclass(frozen=True, slots=True)
class Sample:
    """An image and its mask. `split` and `group` are set where the data itself gives them."""

    name: str
    image: Source
    mask: Source
    split: str | None = None
    group: str | None = None
    stratum: str | None = None
    """A kind of scene that every split should have its share of."""
