"""Image files to arrays, whatever their format. Images and masks both start here."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import InputError
from .limits import MAX_BANDS, MAX_PIXELS
from .options import Size

_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM", "TIFF")
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NEEDS_COLOUR_MODEL = {"PALETTE", "MINISWHITE", "SEPARATED"}
_TOO_LARGE = f"is past the limit of {MAX_PIXELS:,} pixels in one image. Cut it into tiles."

# Pillow warns from 89 million pixels, which is below our own limit.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class Header(NamedTuple):
    """A file's size as stored, and the EXIF orientation that turns it upright."""

    width: int
    height: int
    orientation: int = 1

    @property
    def stored(self) -> Size:
        return Size(self.width, self.height)

    @property
    def upright(self) -> Size:
        return self.stored.turned() if self.orientation > 4 else self.stored


@dataclass(frozen=True)
class Raster:
    """Upright values of shape (height, width, bands), as the file holds them."""

    values: np.ndarray
    palette: np.ndarray | None = None
    has_alpha: bool = False
    is_lossy: bool = False
    is_stack: bool = False
    """The bands were pages, which may as well be depth or time."""


def read_header(stream: IO[bytes]) -> Header:
    """A file's size, without decoding it. Refuses a file that is past the limits."""
    with _explained():
        is_tiff = stream.read(4) in _TIFF_MAGIC
        stream.seek(0)
        if is_tiff:
            with tifffile.TiffFile(stream) as tiff:
                return _tiff_header(tiff)
        return _pillow_header(Image.open(stream, formats=_PILLOW_FORMATS))


def decode(data: bytes) -> Raster:
    with _explained():
        if data[:4] in _TIFF_MAGIC:
            with tifffile.TiffFile(io.BytesIO(data)) as tiff:
                header, page = _tiff_header(tiff), tiff.pages.first
                if getattr(page.photometric, "name", "") not in _NEEDS_COLOUR_MODEL:
                    return _decode_tiff(tiff, header)
        return _decode_with_pillow(data)


def turn_upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation to the first two axes."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return np.ascontiguousarray(values)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise InputError("is not a PNG, JPEG, BMP, TIFF or WebP image. Export it again.") from None
    except Exception as error:  # Each codec has its own exceptions for a damaged file.
        raise InputError(f"is truncated or damaged ({error}). Copy or export it again.") from error


def _within_limits(header: Header) -> Header:
    if header.stored.area > MAX_PIXELS:
        raise InputError(f"at {header.stored} it {_TOO_LARGE}")
    return header


def _pillow_header(image: Image.Image) -> Header:
    # Without this guard, Pillow decodes a whole PNG in search of EXIF data.
    exif = image.getexif() if "exif" in image.info else {}
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    return _within_limits(Header(*image.size, orientation if orientation in range(1, 9) else 1))


def _decode_with_pillow(data: bytes) -> Raster:
    image: Image.Image = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
    orientation = _pillow_header(image).orientation
    is_lossy = image.format in ("JPEG", "MPO") or (image.format == "WEBP" and b"VP8L" not in data)
    palette = None
    if image.mode == "P":
        values = np.asarray(image)
        colours = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)
        palette = np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
    elif image.format == "PNG" and image.mode != "1":
        # Faster than Pillow, which would also cut 16-bit colour down to 8 bits.
        values = imagecodecs.png_decode(data)
        if "transparency" in image.info:
            values = np.atleast_3d(values)[..., : len(image.getbands())]
    else:
        plain = {"1": "L", "CMYK": "RGB", "YCbCr": "RGB", "PA": "RGBA"}.get(image.mode)
        values = np.asarray(image.convert(plain) if plain else image)
    values = turn_upright(np.atleast_3d(values), orientation)
    return Raster(values, palette, has_alpha=values.shape[2] in (2, 4), is_lossy=is_lossy)


def _tiff_layout(tiff: tifffile.TiffFile) -> tuple[list[int], str]:
    """The shape and axis letters of the first image. Pages appended one by one make a stack."""
    first = tiff.series[0]
    shape, axes = list(first.shape), first.axes
    if axes == "QYX" and shape[2] <= 16 < shape[0]:
        axes = "YXS"  # A (height, width, bands) array, saved with no word on its axes.
    alike = sum(series.shape == first.shape for series in tiff.series)
    return ([alike, *shape], "Q" + axes) if alike > 1 else (shape, axes)


def _tiff_header(tiff: tifffile.TiffFile) -> Header:
    shape, axes = _tiff_layout(tiff)
    width, height = shape[axes.index("X")], shape[axes.index("Y")]
    bands = math.prod(shape) // (width * height)
    if bands > MAX_BANDS:
        raise InputError(
            f"has {bands} bands or pages, past the limit of {MAX_BANDS}. "
            "Save the bands that you need, or each page as its own image."
        )
    orientation = int(tiff.pages.first.tags.valueof("Orientation", 1))
    return _within_limits(Header(width, height, orientation))


def _decode_tiff(tiff: tifffile.TiffFile, header: Header) -> Raster:
    shape, axes = _tiff_layout(tiff)
    parts = [series.asarray() for series in tiff.series if series.shape == tiff.series[0].shape]
    values = (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(shape)
    values = np.moveaxis(values, (axes.index("Y"), axes.index("X")), (0, 1))
    values = values.reshape(header.height, header.width, -1)
    if values.dtype == bool:
        values = values * np.uint8(255)
    band_axes = {axis for axis, length in zip(axes, shape, strict=True) if length > 1} - {"X", "Y"}
    return Raster(
        turn_upright(values, header.orientation),
        has_alpha=_ends_in_alpha(values, tiff.pages.first.extrasamples),
        is_lossy=getattr(tiff.pages.first.compression, "name", "") == "JPEG",
        is_stack=band_axes not in (set(), {"S"}, {"C"}),
    )


def _ends_in_alpha(values: np.ndarray, extra_samples: tuple[int, ...]) -> bool:
    """Writers tag any fourth band as alpha, infrared too. Real alpha is also opaque or clear."""
    if values.shape[2] not in (2, 4) or values.dtype.kind != "u" or not any(extra_samples):
        return False
    is_opaque = values[..., -1] == np.iinfo(values.dtype).max
    return bool(is_opaque.any() and (is_opaque | (values[..., -1] == 0)).all())
