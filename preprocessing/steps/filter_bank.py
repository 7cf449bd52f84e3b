"""The bank of 17 filters on CIE L*a*b* (Winn, Criminisi and Minka, 2005)."""

from functools import cache

import cv2
import numpy as np

from ..images import to_rgb
from .colour import lab

_GAUSSIANS = (1, 2, 4)
_LAPLACIANS = (1, 2, 4, 8)
_DERIVATIVES = (2, 4)

CHANNELS = (
    *(f"gaussian {sigma} {band}" for sigma in _GAUSSIANS for band in ("lightness", "a", "b")),
    *(f"laplacian {sigma}" for sigma in _LAPLACIANS),
    *(f"derivative {sigma} {axis}" for sigma in _DERIVATIVES for axis in "xy"),
)


def f17(image: np.ndarray) -> np.ndarray:
    """Gaussians of each Lab band, then Laplacians and derivatives of lightness, from 0 to 1.

    Derivatives are scaled by sigma and Laplacians by half its square, so that every scale answers
    an edge alike. Both are centred on 0.5.
    """
    bands = lab(np.ascontiguousarray(to_rgb(image)))
    lightness = np.ascontiguousarray(bands[..., 0])
    responses = [_filter(bands, sigma, 0, 0) for sigma in _GAUSSIANS]
    for sigma in _LAPLACIANS:
        laplacian = _filter(lightness, sigma, 2, 0) + _filter(lightness, sigma, 0, 2)
        responses.append(0.5 + sigma**2 / 2 * laplacian)
    for sigma in _DERIVATIVES:
        responses += [0.5 + sigma * _filter(lightness, sigma, x, 1 - x) for x in (1, 0)]
    return cv2.merge(responses)


def _filter(image: np.ndarray, sigma: int, x_order: int, y_order: int) -> np.ndarray:
    kernels = _kernel(sigma, x_order), _kernel(sigma, y_order)
    return cv2.sepFilter2D(image, -1, *kernels, borderType=cv2.BORDER_REFLECT)


@cache
def _kernel(sigma: int, order: int) -> np.ndarray:
    """A Gaussian or a derivative of it, out to four sigmas, mirrored because OpenCV correlates."""
    x = np.arange(-4 * sigma, 4 * sigma + 1) / sigma
    gaussian = np.exp(-(x**2) / 2)
    factor = (1, x / sigma, (x**2 - 1) / sigma**2)[order]
    return (factor * gaussian / gaussian.sum()).astype(np.float32)
