"""The input example of a logged model."""

import io

import numpy as np
import tifffile
from PIL import Image

from ..preprocessing.images import Intake

_EXAMPLE_SIDE = 32


def example_image(intake: Intake) -> bytes:
    """A file of the kind that a model takes. It is made up: models get shared, and data may not."""
    shape = _EXAMPLE_SIDE, _EXAMPLE_SIDE, max((intake.bands, *intake.channels))
    noise, file = np.random.default_rng(0).random(shape, np.float32), io.BytesIO()
    pixels = noise if intake.value_range else (255 * noise).astype(np.uint8)
    pixels = pixels[..., 0] if shape[2] == 1 else pixels
    if shape[2] in (1, 3) and not intake.value_range:
        Image.fromarray(pixels).save(file, "PNG")
    else:
        layout = "contig" if shape[2] > 1 else None
        tifffile.imwrite(file, pixels, photometric="minisblack", planarconfig=layout)
    return file.getvalue()
