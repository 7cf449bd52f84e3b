"""Whether a large image is one sharper view of the usual scene, or a wider one.

Size cannot tell. But whole views from a camera share a pattern of light, such as a bright sky
above a dark road, or a microscope's dark corners. A mosaic or a map does not have it.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ...preprocessing.images import to_grey
from ...preprocessing.options import Size

_CELLS = 12
_SAMPLES_ACROSS = 256
_FEWEST_IMAGES = 10
# CamVid's val frames correlate with its train by 0.78 or more, and mosaics of it by 0.51 or less.
_LEAST_LIKENESS = 0.55
_MOST_STRETCH = 1.5


def usual_framing(images: Iterable[np.ndarray]) -> tuple[float, ...]:
    """The pattern that most of these images share. Empty if they share none, as tiles do not."""
    patterns = np.array([_pattern(image) for image in images])
    if len(patterns) < _FEWEST_IMAGES:
        return ()
    total = patterns.sum(axis=0)
    # Each is held against the others alone, or a few unrelated images would seem alike.
    if np.median([each @ _unit(total - each) for each in patterns]) < _LEAST_LIKENESS:
        return ()
    return tuple(_unit(total).round(3).tolist())


def is_framed(pixels: np.ndarray, framing: Sequence[float], typical: Size) -> bool:
    """A panorama may have the pattern too, but not the shape."""
    own, usual = (max(sides) / min(sides) for sides in (pixels.shape[:2], typical))
    if not framing or max(own / usual, usual / own) > _MOST_STRETCH:
        return False
    return bool(_pattern(pixels) @ framing >= _LEAST_LIKENESS)


def _pattern(pixels: np.ndarray) -> np.ndarray:
    """The brightness of a few cells, whatever the exposure and the contrast."""
    down, across = (max(1, side // _SAMPLES_ACROSS) for side in pixels.shape[:2])
    grey = to_grey(np.nan_to_num(pixels[::down, ::across].astype(np.float32)))
    cells = cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).ravel().astype(float)
    return _unit(cells - cells.mean())


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
