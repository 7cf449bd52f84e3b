"""Colour spaces."""

import cv2
import numpy as np

_LAB_TO_UNIT = np.array(
    [[1 / 100, 0, 0, 0], [0, 1 / 255, 0, 128 / 255], [0, 0, 1 / 255, 128 / 255]], np.float32
)


def unchanged(image: np.ndarray) -> np.ndarray:
    """The image's own bands: red, green and blue, or whatever else the data has."""
    return image


def hsv(image: np.ndarray) -> np.ndarray:
    """Hue, saturation and value of an RGB image, as (height, width, 3) from 0 to 1."""
    channels: np.ndarray = cv2.cvtColor(image.clip(0, 1), cv2.COLOR_RGB2HSV)
    channels[..., 0] *= 1 / 360
    return channels


def lab(image: np.ndarray) -> np.ndarray:
    """CIE L*a*b* under D65, as (height, width, 3): L / 100, (a + 128) / 255 and (b + 128) / 255."""
    return cv2.transform(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), _LAB_TO_UNIT)
