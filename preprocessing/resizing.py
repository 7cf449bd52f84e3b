"""Changes of size. Images are interpolated; labels never are."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from .options import Reduction, Size

_DEFAULT_AREA = 200_000


def default_size(sizes: Sequence[Size]) -> Size:
    """The data's typical size, divided by the least whole number that makes it quick to train."""
    long_side, short_side = np.median(np.sort(sizes)[:, ::-1], axis=0)
    factor = math.ceil(math.sqrt(long_side * short_side / _DEFAULT_AREA))
    size = Size(max(8, round(long_side / factor)), max(8, round(short_side / factor)))
    mostly_portrait = sum(each.height > each.width for each in sizes) > len(sizes) / 2
    return size.turned() if mostly_portrait else size


def oriented(working: Size, original: Size) -> Size:
    """The working size for one image: turned, if one is portrait and the other landscape."""
    disagree = (working.width - working.height) * (original.width - original.height) < 0
    return working.turned() if disagree else working


def reduce_image(pixels: np.ndarray, size: Size, reduction: Reduction = "bilinear") -> np.ndarray:
    """Resize (height, width, bands) in one of the ways of `_REDUCTIONS`."""
    if pixels.shape[:2] == (size.height, size.width):
        return pixels
    if pixels.shape[2] > 4:  # The most that OpenCV's mean takes at once.
        parts = (pixels[..., :4], pixels[..., 4:])
        return np.dstack([reduce_image(part, size, reduction) for part in parts])
    return np.atleast_3d(_REDUCTIONS[reduction](pixels, size))


def _gaussian(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Blur away what the new size cannot hold, by scikit-image's rule, and then interpolate."""
    factors = pixels.shape[1] / size.width, pixels.shape[0] / size.height
    across, down = (max((factor - 1) / 2, 1e-3) for factor in factors)
    return cv2.resize(cv2.GaussianBlur(pixels, (0, 0), sigmaX=across, sigmaY=down), size)


def _median(pixels: np.ndarray, size: Size) -> np.ndarray:
    """The median of each window. A factor that is not whole is first sampled up to one."""
    across, down = -(-pixels.shape[1] // size.width), -(-pixels.shape[0] // size.height)
    grid = resize_labels(pixels, Size(size.width * across, size.height * down))
    windows = grid.reshape(size.height, down, size.width, across, -1)
    medians = np.median(windows, axis=(1, 3))
    return np.asarray(medians if pixels.dtype.kind == "f" else medians.round(), pixels.dtype)


_REDUCTIONS: dict[Reduction, Callable[[np.ndarray, Size], np.ndarray]] = {
    "bilinear": cv2.resize,
    "mean": partial(cv2.resize, interpolation=cv2.INTER_AREA),
    "gaussian": _gaussian,
    "median": _median,
}


def resize_labels(labels: np.ndarray, size: Size) -> np.ndarray:
    """Resize (height, width) by taking the label under each new pixel's centre."""
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
