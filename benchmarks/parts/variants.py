"""The thesis's variants from image to stacked channels, beside scikit-image's, on one thread."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from segbench.preprocessing.options import Size
from segbench.preprocessing.resizing import reduce_image
from segbench.preprocessing.steps import THESIS_VARIANTS
from segbench.preprocessing.variants import Variant
from skimage import color, feature, segmentation, util

from ..harness import Bench, in_turns, stopwatch
from ..inputs import CAMVID, mosaic
from ..peers.opencv_slic import paint
from ..table import Row

SIZES = Size(160, 120), Size(512, 256)
"""Those of studies/camvid.yaml and of the thesis."""

SCIKIT_STEPS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rgb": np.asarray,
    "hsv": color.rgb2hsv,
    "lab": color.rgb2lab,
    "superpixels": lambda image: paint(image, segmentation.slic(image, 400)),
    "lbp": lambda image: feature.local_binary_pattern(
        util.img_as_ubyte(color.rgb2gray(image)), 8, 1
    ),
}


def rows(bench: Bench) -> Iterator[Row]:
    cv2.setNumThreads(1)
    pixels = mosaic(bench.data / "camvid/val", CAMVID)
    for size in SIZES:
        image = reduce_image(pixels, size, "bilinear") / np.float32(255)
        for name in THESIS_VARIANTS[1:]:  # `rgb` is no work.
            timers = map(stopwatch, (partial(Variant(name), image), partial(scikit, name, image)))
            ours, theirs = in_turns(bench.pick(1, 5, 15), *timers)
            yield Row(f"Variant `{name}`", f"CamVid {size}", ours, None, "scikit-image", theirs)


def scikit(variant: str, image: np.ndarray) -> np.ndarray:
    return np.dstack([SCIKIT_STEPS[step](image) for step in variant.split("_")])
