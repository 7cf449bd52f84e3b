"""Colour spaces."""

import numba
import numpy as np

from .cielab import to_lab

_EPSILON = np.finfo(np.float32).eps


def unchanged(image: np.ndarray) -> np.ndarray:
    """The image's own bands: red, green and blue, or whatever else the data has."""
    return image


def hsv(image: np.ndarray) -> np.ndarray:
    """Hue, saturation and value of an RGB image, as (height, width, 3) from 0 to 1."""
    channels = np.empty(image.shape, np.float32)
    _to_hsv(image.ravel(), channels.ravel())
    return channels


def lab(image: np.ndarray) -> np.ndarray:
    """CIE L*a*b* under D65, as (height, width, 3): L / 100, (a + 128) / 255 and (b + 128) / 255."""
    return to_lab(image, (1, 256 / 255, 256 / 255), (0, 0, 0))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _to_hsv(rgb: np.ndarray, out: np.ndarray) -> None:
    for pixel in range(len(rgb) // 3):
        red, green, blue = (
            _unit(rgb[3 * pixel]),
            _unit(rgb[3 * pixel + 1]),
            _unit(rgb[3 * pixel + 2]),
        )
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        if value == red:
            rise, sixths = green - blue, np.float32(6 if green < blue else 0)
        elif value == green:
            rise, sixths = blue - red, np.float32(2)
        else:
            rise, sixths = red - green, np.float32(4)
        out[3 * pixel] = (sixths + rise / (chroma + _EPSILON)) * np.float32(1 / 6)
        out[3 * pixel + 1] = chroma / (value + _EPSILON)
        out[3 * pixel + 2] = value


@numba.njit(cache=True, nogil=True)
def _unit(value: np.float32) -> np.float32:
    return min(max(value, np.float32(0)), np.float32(1))
