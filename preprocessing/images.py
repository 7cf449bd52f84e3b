"""A decoded image to the pixels that steps work on. Training and serving share all of it."""

from collections.abc import Sequence
from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, Field

from ..errors import InputError
from .options import Reduction, Size
from .rasters import Raster
from .resizing import oriented, reduce_image

_RESIZABLE = (np.uint8, np.uint16, np.int16, np.float32)
# Scaled values may overshoot the training split's range: bright specks are often the target.
_SCALED_RANGE = (-1.0, 4.0)


def select_bands(raster: Raster, channels: Sequence[int] = ()) -> np.ndarray:
    """The bands to learn from, as (height, width, bands). Grey gives one, however it was saved."""
    values = raster.values if raster.palette is None else raster.palette[raster.values[..., 0]]
    bands = values.shape[2]
    if channels:
        if max(channels) > bands:
            raise InputError(f"has {bands} band(s), but `channels` asks for band {max(channels)}.")
        values = values[..., [channel - 1 for channel in channels]]
    elif raster.is_stack:
        raise InputError(
            f"is a stack of {bands} pages, which could be bands, depth or time. If they are bands, "
            "pick them, as in channels=1,2,3. Otherwise save each page as its own image."
        )
    elif raster.has_alpha:
        values = values[..., :-1]
    if values.shape[2] == 3 and _is_grey(values[::16, ::16]) and _is_grey(values):
        values = values[..., :1]
    return np.ascontiguousarray(values, values.dtype if values.dtype in _RESIZABLE else np.float32)


def _is_grey(values: np.ndarray) -> bool:
    return bool((values[..., 1:] == values[..., :1]).all())


def to_grey(image: np.ndarray) -> np.ndarray:
    """Brightness as (height, width): luma of three bands, and the mean of any other number."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.shape[2] == 3 else image.mean(axis=2)


def to_rgb(image: np.ndarray) -> np.ndarray:
    """The first three bands, or else grey three times."""
    return image[..., :3] if image.shape[2] >= 3 else to_grey(image)[..., None].repeat(3, axis=2)


class Intake(BaseModel, frozen=True):
    """How a data set's images are brought to the working size and to the range 0 to 1."""

    size: Size
    reduction: Reduction
    channels: tuple[int, ...] = ()
    bands: Annotated[int, Field(ge=1)] = 3
    value_range: tuple[tuple[float, float], ...] | None = None
    """Each band's low and high value in the training split. None for 8-bit images."""

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Full-size pixels to a float32 image of the working size."""
        size = oriented(self.size, Size(pixels.shape[1], pixels.shape[0]))
        return self.scale(reduce_image(pixels, size, self.reduction))

    def scale(self, pixels: np.ndarray) -> np.ndarray:
        """Reduced pixels, or a crop of them, to float32 with this data set's number of bands."""
        if (pixels.dtype == np.uint8) != (self.value_range is None):
            trained_on = "8-bit" if self.value_range is None else "16-bit or float"
            raise InputError(f"holds {pixels.dtype} values, but the model takes {trained_on} ones.")
        image = self._match_bands(pixels.astype(np.float32))
        if self.value_range is None:
            image *= np.float32(1 / 255)
            return image
        low, high = np.array(self.value_range, np.float32).T
        return np.nan_to_num((image - low) / (high - low)).clip(*_SCALED_RANGE)

    def _match_bands(self, image: np.ndarray) -> np.ndarray:
        found = image.shape[2]
        if found == self.bands:
            return image
        if (found, self.bands) == (1, 3):
            return image.repeat(3, axis=2)
        if (found, self.bands) == (3, 1):
            return to_grey(image)[..., None]
        raise InputError(f"has {found} band(s), but the model takes {self.bands}.")
