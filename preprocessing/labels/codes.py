"""Mask files to codes: one integer for each distinct value or colour, the same in every file.

A grey level or class id is its own code, however it was saved. Any other colour is its packed RGB
value with the `COLOUR` bit set.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from ...errors import InputError
from ..limits import MAX_CLASSES
from ..rasters import Raster

COLOUR = 1 << 30
TRANSPARENT = COLOUR | 1 << 24
_RGB_SHIFTS = np.array([16, 8, 0])


@dataclass(frozen=True)
class Mask:
    codes: np.ndarray
    is_lossy: bool = False
    palette_indices: dict[int, int] = field(default_factory=dict)
    """For a palette file, the index at which it keeps each code."""


def colour_code(red: int, green: int, blue: int) -> int:
    return red if red == green == blue else COLOUR | red << 16 | green << 8 | blue


def code_colours(codes: np.ndarray) -> np.ndarray:
    """The colour of each code, as (codes, 3)."""
    packed = np.where(codes >= COLOUR, codes, np.clip(codes, 0, 255) * 0x010101)
    return packed[:, None] >> _RGB_SHIFTS & 0xFF


def rgb_of(code: int) -> tuple[int, int, int]:
    red, green, blue = code_colours(np.array([code]))[0].tolist()
    return red, green, blue


def parse_code(text: str) -> int | None:
    """The code that a person means by `7`, `#3C1098` or `60, 16, 152`."""
    text = text.strip()
    if re.fullmatch(r"-?\d+(\.0+)?", text):
        return int(float(text))
    if re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        return colour_code(*bytes.fromhex(text[1:]))
    parts = re.fullmatch(r"[\[(]?\s*(\d+)[\s,;]+(\d+)[\s,;]+(\d+)\s*[\])]?", text)
    channels = [int(part) for part in parts.groups()] if parts else []
    return colour_code(*channels) if channels and max(channels) < 256 else None


def show_code(code: int, as_colour: bool = False) -> str:
    if code == TRANSPARENT:
        return "transparent"
    if code < COLOUR and not as_colour:
        return str(code)
    return "#{:02X}{:02X}{:02X}".format(*rgb_of(code))


def count_codes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes, sorted, and their pixel counts. Masks are long runs, so this is quick."""
    values, lengths = _runs(codes)
    if values.dtype.itemsize <= 2:  # Small enough to count without sorting.
        counts = np.bincount(values, lengths).astype(np.int64)
        return np.flatnonzero(counts), counts[counts > 0]
    distinct, which = np.unique(values, return_inverse=True)
    return distinct.astype(np.int64), np.bincount(which, lengths).astype(np.int64)


def recode(codes: np.ndarray, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`convert(codes)`, computed once for each run of equal codes."""
    values, lengths = _runs(codes)
    return convert(values).repeat(lengths).reshape(codes.shape)


def _runs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flat = codes.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)[: flat.size]
    return flat[ends], np.diff(ends, prepend=-1)


def to_mask(raster: Raster) -> Mask:
    values = raster.values
    if raster.palette is not None:
        return _from_palette(values[..., 0], raster.palette)
    if raster.is_stack or values.shape[2] > 4:
        raise InputError(
            f"has {values.shape[2]} bands or pages, but a mask holds one class for each pixel. "
            "Save it as one band of class ids."
        )
    if values.shape[2] == 1:
        return Mask(_as_ids(values[..., 0]), raster.is_lossy)
    if values.dtype == np.uint8:
        return _from_colours(values, raster.is_lossy)
    if values.shape[2] > 2 and (values[..., 1:3] != values[..., :1]).any():
        raise InputError("is a colour mask of more than 8 bits. Save it with 8 bits a channel.")
    return Mask(_as_ids(values[..., 0]))


def _as_ids(values: np.ndarray) -> np.ndarray:
    if values.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(values)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=-1)
        if (values != values.round()).any():
            raise InputError("holds fractions, not class ids. Threshold it, and save it again.")
    # Negative and huge values are the usual marks for "no data".
    return np.where((values < 0) | (values >= COLOUR), np.int32(-1), values).astype(np.int32)


def _from_palette(indices: np.ndarray, palette: np.ndarray) -> Mask:
    used = count_codes(indices)[0].tolist()
    # Palettes are padded with black. One black may be a colour, but an index past it has none.
    length = np.flatnonzero(palette.any(axis=1)).max(initial=-1) + 2
    if length == 1 or any(length <= index < 255 for index in used):
        return Mask(np.ascontiguousarray(indices))
    table = np.array([colour_code(*colour) for colour in palette.tolist()], np.int32)
    table[length:] = -1
    return Mask(recode(indices, table.take), False, {int(table[index]): index for index in used})


def _from_colours(values: np.ndarray, is_lossy: bool) -> Mask:
    if values.shape[2] == 2:
        values = np.ascontiguousarray(values[..., [0, 0, 0, 1]])
    order = cv2.COLOR_RGB2BGRA if values.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    packed = cv2.cvtColor(values, order).view("<u4")[..., 0]
    distinct = count_codes(packed)[0]
    # Some programs leave alpha at zero throughout. That hides nothing.
    has_alpha = distinct.size == 1 or bool((distinct >> 24).any())
    is_lossy = is_lossy or distinct.size > MAX_CLASSES

    def convert(bgra: np.ndarray) -> np.ndarray:
        rgb = bgra[:, None].astype(np.int64) >> _RGB_SHIFTS & 0xFF
        if is_lossy:  # 16 levels a channel keep noise from making a code of every pixel.
            rgb = np.where(_is_grey(rgb)[:, None], rgb, (rgb + 8) // 17 * 17)
        codes = np.where(_is_grey(rgb), rgb[:, 0], (rgb << _RGB_SHIFTS).sum(axis=1) | COLOUR)
        return np.where(has_alpha & (bgra >> 24 == 0), TRANSPARENT, codes).astype(np.int32)

    return Mask(recode(packed, convert), is_lossy)


def _is_grey(colours: np.ndarray) -> np.ndarray:
    return np.equal(colours[:, 1:], colours[:, :1]).all(axis=1)
