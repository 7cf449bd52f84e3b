"""Each preprocessing step beside the library that a user would call instead, on one thread."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, get_args

import cv2
import numpy as np
from segbench.preprocessing.options import LbpMethod, Size
from segbench.preprocessing.resizing import reduce_image
from segbench.preprocessing.steps import colour, lbp
from segbench.preprocessing.variants import Variant
from skimage import color, feature, transform
from threadpoolctl import threadpool_limits

from ..harness import Bench, in_turns, stopwatch
from ..inputs import small_and_large
from ..peers import scikit_steps
from ..table import Row, Target

LEVEL = 0.9
"""What counts as level with a peer. Two timings of one function can differ by a tenth."""


class Race(NamedTuple):
    work: str
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]
    target: float


def rows(bench: Bench) -> Iterator[Row]:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    inputs = small_and_large(bench.data / "camvid/val")
    for kind in (patterns, colours, reductions, features):
        for races in zip(*map(kind, inputs.values()), strict=True):
            for name, race in zip(inputs, races, strict=True):
                timers = stopwatch(race.ours), stopwatch(race.theirs)
                ours, theirs = in_turns(bench.pick(1, 5, 15), *timers)
                yield Row(race.work, name, ours, Target("faster", race.target), race.peer, theirs)


def patterns(pixels: np.ndarray) -> Iterator[Race]:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    for method in get_args(LbpMethod):
        ours, theirs = (
            partial(module.local_binary_pattern, grey, 8, 1, method) for module in (lbp, feature)
        )
        np.testing.assert_array_equal(ours(), theirs())
        yield Race(f"LBP `{method}`, identical codes", ours, "scikit-image", theirs, 30)


def colours(pixels: np.ndarray) -> Iterator[Race]:
    image = pixels / np.float32(255)
    for work, step, scikit, code in (
        ("HSV", colour.hsv, color.rgb2hsv, cv2.COLOR_RGB2HSV),
        ("Lab", colour.lab, color.rgb2lab, cv2.COLOR_RGB2Lab),
    ):
        yield Race(work, partial(step, image), "scikit-image", partial(scikit, image), 10)
        yield Race(work, partial(step, image), "OpenCV", partial(cv2.cvtColor, image, code), LEVEL)


def reductions(pixels: np.ndarray) -> Iterator[Race]:
    half = Size(pixels.shape[1] // 2, pixels.shape[0] // 2)
    bilinear = partial(transform.resize, pixels, half.turned(), anti_aliasing=False)
    mean = partial(transform.downscale_local_mean, pixels, (2, 2, 1))
    for name, scikit, code in (
        ("bilinear", bilinear, cv2.INTER_LINEAR),
        ("mean", mean, cv2.INTER_AREA),
    ):
        work, ours = f"Reduction to half, `{name}`", partial(reduce_image, pixels, half, name)
        opencv = partial(cv2.resize, pixels, half, interpolation=code)
        yield Race(work, ours, "scikit-image", scikit, 10)
        yield Race(work, ours, "OpenCV", opencv, LEVEL)


def features(pixels: np.ndarray) -> Iterator[Race]:
    image, textons = pixels / np.float32(255), Variant("textons")
    textons.fit("textons", [image])
    their_textons = partial(scikit_steps.textons, centres=textons.state["textons"].reshape(-1, 27))
    for work, ours, peer, theirs in (
        ("HOG", Variant("hog"), "scikit-image", scikit_steps.hog),
        ("Filter bank", Variant("f17"), "SciPy", scikit_steps.filter_bank),
        ("Textons", textons, "scikit-learn", their_textons),
    ):
        yield Race(work, partial(ours, image), peer, partial(theirs, image), 5)
