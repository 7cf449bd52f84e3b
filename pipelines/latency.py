"""What one image costs a predictor."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.sources import Source
from .inference.postprocessing import refine
from .predictor import Predictor

_STAGES = "read_ms", "preprocess_ms", "inference_ms", "postprocess_ms"
_TIMED_IMAGES = 8
_TIMED_SECONDS = 0.5


@dataclass(frozen=True)
class LatencyTask:
    """The median milliseconds from a file to its mask, warm and with no cache, stage by stage."""

    folder: Path
    dataset: Dataset

    def run(self, on_check: object) -> dict[str, float]:
        examples = evenly_spaced(self.dataset.splits["val"], _TIMED_IMAGES)
        images = [example.sample.image for example in examples]
        return medians(time_stages(Predictor.load(self.folder), images, _TIMED_SECONDS))


def time_stages(
    predictor: Predictor, images: Sequence[Source], seconds: float, least: int = _TIMED_IMAGES
) -> np.ndarray:
    """The milliseconds of (passes, stages), after one untimed pass over each image."""
    for image in images:
        _one_pass(predictor, image)
    passes, deadline = [], time.perf_counter() + seconds
    for image in itertools.cycle(images):
        passes.append(_one_pass(predictor, image))
        if len(passes) >= least and time.perf_counter() > deadline:
            break
    return 1000 * np.array(passes)


def medians(passes: np.ndarray) -> dict[str, float]:
    stages = dict(zip(_STAGES, np.median(passes, axis=0).tolist(), strict=True))
    return stages | {"latency_ms": float(np.median(passes.sum(axis=1)))}


def _one_pass(predictor: Predictor, source: Source) -> np.ndarray:
    marks = [time.perf_counter()]
    pixels = predictor.pixels(source.read())
    marks.append(time.perf_counter())
    image = predictor.manifest.intake(pixels)
    channels = predictor.variant(image)
    marks.append(time.perf_counter())
    scores = predictor.infer(image, channels)
    marks.append(time.perf_counter())
    predictor.mask(refine(scores, image, predictor.manifest.deployment), *pixels.shape[:2])
    return np.diff([*marks, time.perf_counter()])
