"""The bank of 17 filters on CIE L*a*b* (Winn, Criminisi and Minka, 2005)."""

import numba
import numpy as np

from ..images import to_rgb
from .colour import lab

_GAUSSIANS = (1, 2, 4)
_LAPLACIANS = (1, 2, 4, 8)
_DERIVATIVES = (2, 4)
_SIGMAS_IN_REACH = 4
_REACH = _SIGMAS_IN_REACH * max(_LAPLACIANS)

CHANNELS = (
    *(f"gaussian {sigma} {band}" for sigma in _GAUSSIANS for band in ("lightness", "a", "b")),
    *(f"laplacian {sigma}" for sigma in _LAPLACIANS),
    *(f"derivative {sigma} {axis}" for sigma in _DERIVATIVES for axis in "xy"),
)

# Each channel is a sum of separable filters: a band, a sigma, and the orders in y and in x.
_SUMS = (
    *([(band, sigma, 0, 0)] for sigma in _GAUSSIANS for band in range(3)),
    *([(0, sigma, 0, 2), (0, sigma, 2, 0)] for sigma in _LAPLACIANS),
    *([(0, sigma, y, 1 - y)] for sigma in _DERIVATIVES for y in (0, 1)),
)
# Sorted, so that those which begin with the same pass down the columns can share it.
_TERMS = np.array(sorted((*term, at) for at, terms in enumerate(_SUMS) for term in terms))
_CENTRES = np.array([0 if name.startswith("gaussian") else 0.5 for name in CHANNELS], np.float32)


def f17(image: np.ndarray) -> np.ndarray:
    """Gaussians of each Lab band, then Laplacians and derivatives of lightness, from 0 to 1.

    Derivatives are scaled by sigma and Laplacians by half its square, so that every scale answers
    an edge alike. Both are centred on 0.5. The image is mirrored beyond its border.
    """
    planes = np.ascontiguousarray(lab(to_rgb(image)).transpose(2, 0, 1))
    rows, columns = (np.pad(np.arange(side), _REACH, "symmetric") for side in image.shape[:2])
    responses = np.empty((*image.shape[:2], len(CHANNELS)), np.float32)
    _respond(planes, rows, columns, responses)
    return responses


def _taps(sigma: int) -> np.ndarray:
    """A Gaussian and its two scaled derivatives, each from its middle outwards."""
    x = np.arange(_REACH + 1) / sigma
    gaussian = np.exp(-(x**2) / 2) * (x <= _SIGMAS_IN_REACH)
    return np.stack([x**0, x, (x**2 - 1) / 2]) * gaussian / (2 * gaussian.sum() - 1)


_TAPS = np.array([_taps(sigma) for sigma in range(1, max(_LAPLACIANS) + 1)], np.float32)


@numba.njit(cache=True, nogil=True)
def _respond(planes: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """A row at a time, so that all but the result stays in the processor's cache."""
    height, width, count = out.shape
    line, sums = np.empty(len(columns), np.float32), np.empty((count, width), np.float32)
    middle, along = line[_REACH : _REACH + width], np.arange(len(columns))
    for row in range(height):
        for channel in range(count):
            sums[channel] = _CENTRES[channel]
        begun = (-1, -1, -1)
        for band, sigma, y_order, x_order, channel in _TERMS:
            if (band, sigma, y_order) != begun:
                begun, middle[:] = (band, sigma, y_order), 0
                _add_filtered(planes[band].ravel(), rows[row:], width, sigma, y_order, middle)
                for at in range(_REACH):
                    line[at], line[-1 - at] = middle[columns[at]], middle[columns[-1 - at]]
            _add_filtered(line, along, 1, sigma, x_order, sums[channel])
        flat = out[row].ravel()
        for column in range(width):
            for channel in range(len(_CENTRES)):
                flat[column * len(_CENTRES) + channel] = sums[channel, column]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _add_filtered(
    values: np.ndarray, starts: np.ndarray, stride: int, sigma: int, order: int, out: np.ndarray
) -> None:
    """Add a weighted sum of lines. Line `i` begins at `starts[i] * stride`; `_REACH` is central."""
    taps, mirror = _TAPS[sigma - 1, order], np.float32(-1 if order == 1 else 1)

    def line(offset: int) -> np.ndarray:
        return values[starts[_REACH + offset] * stride :]

    centre = line(0)
    for at in range(len(out)):
        out[at] += taps[0] * centre[at]
    for far in range(2, _SIGMAS_IN_REACH * sigma + 1, 2):
        first, second = taps[far - 1], taps[far]
        a, b, c, d = line(far - 1), line(1 - far), line(far), line(-far)
        for at in range(len(out)):
            out[at] += first * (a[at] + mirror * b[at]) + second * (c[at] + mirror * d[at])
