"""Brightness and contrast."""

import cv2
import numpy as np

from ..images import to_grey


def grey(image: np.ndarray) -> np.ndarray:
    """Brightness, as (height, width, 1)."""
    return to_grey(image)[..., None]


def gamma(image: np.ndarray, power: float) -> np.ndarray:
    """Each band raised to a power. One below 1 brightens the shadows."""
    return np.asarray(image.clip(min=0) ** np.float32(power))


def clahe(image: np.ndarray, limit: float, tile: int) -> np.ndarray:
    """Contrast-limited adaptive histogram equalisation (Zuiderveld, 1994), from 0 to 1.

    Brightness is equalised, and every band moves with it, so that hues stay. Tiles have a size in
    pixels, not a count, so that a crop is treated like the image that it came from.
    """
    brightness = to_grey(image).clip(0, 1)
    grid = [max(1, round(side / tile)) for side in brightness.shape[::-1]]
    equalised = cv2.createCLAHE(limit, grid).apply(np.rint(brightness * 255).astype(np.uint8))
    change = equalised * np.float32(1 / 255) - brightness
    return np.asarray((image + change[..., None]).clip(0, 1))


def edges(image: np.ndarray) -> np.ndarray:
    """Sobel's gradient magnitude of brightness, as (height, width, 1), on scikit-image's scale."""
    brightness = to_grey(image)
    across, down = (
        cv2.Sobel(brightness, cv2.CV_32F, dx, 1 - dx, scale=32**-0.5, borderType=cv2.BORDER_REFLECT)
        for dx in (1, 0)
    )
    return cv2.magnitude(across, down)[..., None]
