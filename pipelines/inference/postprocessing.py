"""Better scores from the same model. Everything here works at the working size.

An image is float32 of shape (height, width, bands), and scores are (height, width, classes) logits.
"""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from ...models.decision import probabilities
from ...models.spreading import spread_across, spread_down
from ...preprocessing.options import Size
from ...preprocessing.resizing import reduce_image
from ...preprocessing.steps.superpixels import paint_means, slic
from ..deployment import PostprocessOptions

SCALES = (0.75, 1.25)

_EDGE_CONTRAST = 0.15
_SMOOTHING_PASSES = 2
_VOTE_COMPACTNESS = 10.0
_LEAST_PROBABILITY = np.float32(1e-12)

Score = Callable[[np.ndarray], np.ndarray]


def average_views(
    scores: np.ndarray, image: np.ndarray, score: Score, options: PostprocessOptions
) -> np.ndarray:
    """The mean of an image's own scores and those of its mirrored and rescaled views.

    Views are made of the image, not of its channels: the LBP of a mirrored image is not the
    mirrored LBP.
    """
    total, count = scores, 1
    for view in _other_views(image, score, options.postprocess_steps):
        total, count = total + view, count + 1
    return total / np.float32(count) if count > 1 else scores


def _other_views(image: np.ndarray, score: Score, steps: list[str]) -> Iterator[np.ndarray]:
    size = Size(image.shape[1], image.shape[0])
    for scale in (1, *SCALES) if "scales" in steps else (1,):
        scaled = reduce_image(image, Size(*(math.ceil(side * scale) for side in size)))
        if scale != 1:
            yield reduce_image(score(scaled), size)
        if "flip" in steps:
            yield reduce_image(score(np.ascontiguousarray(scaled[:, ::-1])), size)[:, ::-1]


def refine(scores: np.ndarray, image: np.ndarray, options: PostprocessOptions) -> np.ndarray:
    steps = options.postprocess_steps
    if "smooth" in steps:
        scores = _logits(smooth(probabilities(scores), image, options.smooth_radius))
    if "superpixels" in steps:
        scores = _logits(vote(probabilities(scores), image, options.vote_side))
    if "despeckle" in steps:
        scores = despeckle(scores, options.min_region)
    return scores


def _logits(shares: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(shares, _LEAST_PROBABILITY))


def smooth(shares: np.ndarray, image: np.ndarray, radius: float) -> np.ndarray:
    """Blur that stops at the image's edges: the domain transform (Gastal and Oliveira, 2011)."""
    shares, stretch = shares.copy(), np.float32(radius / _EDGE_CONTRAST / image.shape[2])
    down, across = (
        1 + stretch * np.einsum("ijk->ij", np.abs(np.diff(image, axis=axis))) for axis in (0, 1)
    )
    for later_passes in reversed(range(_SMOOTHING_PASSES)):
        deviation = radius * math.sqrt(3 / (4**_SMOOTHING_PASSES - 1)) * 2**later_passes
        decay = np.float32(-math.sqrt(2) / deviation)
        spread_across(shares, np.exp(decay * across))
        spread_down(shares, np.exp(decay * down))
    return shares


def vote(shares: np.ndarray, image: np.ndarray, side: int) -> np.ndarray:
    """Every pixel of a SLIC superpixel gets the mean of its class probabilities."""
    count = max(1, image.shape[0] * image.shape[1] // side**2)
    return paint_means(shares, slic(image, count, _VOTE_COMPACTNESS))


def despeckle(scores: np.ndarray, least: int) -> np.ndarray:
    """A connected region of fewer pixels takes the scores of the nearest region that stays."""
    from skimage import measure

    regions = measure.label(scores.argmax(axis=2), background=-1, connectivity=2)
    is_speck = (np.bincount(regions.ravel()) < least)[regions]
    if is_speck.all() or not is_speck.any():
        return scores
    # OpenCV numbers the pixels that stay from 1, in reading order.
    _, nearest = cv2.distanceTransformWithLabels(
        is_speck.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    donors = np.flatnonzero(~is_speck)[nearest[is_speck] - 1]
    cleaned = scores.copy()
    cleaned[is_speck] = scores.reshape(is_speck.size, -1)[donors]
    return cleaned
