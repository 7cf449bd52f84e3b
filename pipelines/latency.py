"""What one image costs a predictor."""

import itertools
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..preprocessing.dataset import Dataset, evenly_spaced
from .predictor import Predictor

_TIMED_IMAGES = 8
_TIMED_SECONDS = 0.5


@dataclass(frozen=True)
class LatencyTask:
    """The median milliseconds from a file to its mask, warm and with no cache, stage by stage."""

    folder: Path
    dataset: Dataset

    def run(self, on_check: object) -> dict[str, float]:
        predictor = Predictor.load(self.folder)
        examples = evenly_spaced(self.dataset.splits["val"], _TIMED_IMAGES)
        rounds: list[np.ndarray] = []
        for example in itertools.cycle(examples):
            marks = [time.perf_counter()]
            pixels = predictor.pixels(example.sample.image.read())
            marks.append(time.perf_counter())
            channels = predictor.channels(pixels)
            marks.append(time.perf_counter())
            scores = predictor.model.predict_scores(channels)
            marks.append(time.perf_counter())
            predictor.mask(scores, *pixels.shape[:2])
            rounds.append(np.diff([*marks, time.perf_counter()]))
            warm = np.array(rounds[len(examples) :])
            if len(warm) >= _TIMED_IMAGES and warm.sum() > _TIMED_SECONDS:
                break
        names = "read_ms", "preprocess_ms", "inference_ms", "postprocess_ms"
        stages = dict(zip(names, (1000 * np.median(warm, axis=0)).tolist(), strict=True))
        return stages | {"latency_ms": 1000 * float(np.median(warm.sum(axis=1)))}
