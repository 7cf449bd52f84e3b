"""The pictures that `predict` writes."""

import struct
import zlib
from pathlib import Path

import cv2
import numpy as np

from ...preprocessing.cache import atomic
from ...preprocessing.images import to_rgb
from ..inference.manifest import Manifest

OVERLAY_VIDEO = "segbench-overlay.mp4"

_HEADER_BYTES = 33
_NOTE = b"tEXtSoftware\0segbench"
_SIGNATURE = struct.pack(">I", len(_NOTE) - 4) + _NOTE + struct.pack(">I", zlib.crc32(_NOTE))
_ROWS_AT_ONCE = 256


def write_png(path: Path, values: np.ndarray) -> None:
    """Grey or RGB, signed as ours so that a later run knows what it may replace."""
    values = cv2.cvtColor(values, cv2.COLOR_RGB2BGR) if values.ndim == 3 else values
    encoded = cv2.imencode(".png", values)[1].data
    with atomic(path) as partial, partial.open("wb") as file:
        file.writelines([encoded[:_HEADER_BYTES], _SIGNATURE, encoded[_HEADER_BYTES:]])


def is_ours(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(_HEADER_BYTES + len(_SIGNATURE))
    except OSError:
        return False
    return start.endswith(_SIGNATURE) or path.name == OVERLAY_VIDEO


def paint(ids: np.ndarray, manifest: Manifest) -> np.ndarray:
    """Each pixel in its class's colour."""
    palette = np.zeros((max(each.id for each in manifest.classes) + 1, 3), np.uint8)
    for each in manifest.classes:
        palette[each.id] = each.colour
    picture = np.empty((*ids.shape, 3), np.uint8)
    for rows in _strips(len(ids)):
        palette.take(ids[rows], axis=0, out=picture[rows])
    return picture


def overlay(pixels: np.ndarray, ids: np.ndarray, manifest: Manifest) -> np.ndarray:
    """The image and its classes' colours, half and half."""
    picture = paint(ids, manifest)
    for rows in _strips(len(ids)):
        shown = to_rgb(manifest.intake.scale(pixels[rows])).clip(0, 1)
        picture[rows] = (255 * shown + picture[rows]) / 2
    return picture


def _strips(height: int) -> list[slice]:
    """Indices and floats for all of a large image would take gigabytes."""
    return [slice(top, top + _ROWS_AT_ONCE) for top in range(0, height, _ROWS_AT_ONCE)]
