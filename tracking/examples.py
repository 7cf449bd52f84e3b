"""Made-up images, such as the input example of a logged model."""

import io

import numpy as np
import tifffile
from PIL import Image

from ..preprocessing.images import Intake
from ..preprocessing.options import Size
from ..preprocessing.resizing import reduce_image

_EXAMPLE_SIDE = 32
_PATCHES = 6
_GRAIN = 0.03


def example_image(intake: Intake, width: int = _EXAMPLE_SIDE, height: int = _EXAMPLE_SIDE) -> bytes:
    """A file of the kind that a model takes. It is made up: models get shared, and data may not.

    It has soft patches and grain, to decode and to segment more like a photograph than noise would.
    """
    rng, bands = np.random.default_rng(0), max((intake.bands, *intake.channels))
    patches = reduce_image(rng.random((_PATCHES, _PATCHES, bands), np.float32), Size(width, height))
    shades = (1 - _GRAIN) * patches + _GRAIN * rng.random(patches.shape, np.float32)
    pixels, file = _as_values(shades, intake), io.BytesIO()
    pixels = pixels[..., 0] if bands == 1 else pixels
    if bands in (1, 3) and not intake.value_range:
        Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    else:
        layout = "contig" if bands > 1 else None
        tifffile.imwrite(file, pixels, photometric="minisblack", planarconfig=layout)
    return file.getvalue()


def suffix_of(example: bytes) -> str:
    return ".png" if example.startswith(b"\x89PNG") else ".tif"


def _as_values(shades: np.ndarray, intake: Intake) -> np.ndarray:
    if not intake.value_range:
        return (255 * shades).astype(np.uint8)
    low, high = float(np.min(intake.value_range)), float(np.max(intake.value_range))
    return low + (high - low) * shades
