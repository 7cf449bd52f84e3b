"""The units of a study's work. Each is plain data that a worker runs, and knows no store."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import psutil

from ..models import MODELS
from ..models.decision import best_labels
from ..models.interface import Check, DivergedError, Model, Training
from ..models.metrics import Objective
from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.feed import Feed
from ..preprocessing.options import StepOptions
from ..preprocessing.variants import Variant
from .evaluation import Evaluation, evaluate
from .options import Recipe
from .predictor import Manifest, Predictor

Outcome_co = TypeVar("Outcome_co", covariant=True)
OnCheck = Callable[[Check], None]

_MOST_TRAIN_IMAGES_SCORED = 100
_SAMPLE_PREDICTIONS = 4
_TIMED_IMAGES = 8
_TIMED_SECONDS = 0.5


class Task(Protocol[Outcome_co]):
    def run(self, on_check: OnCheck) -> Outcome_co: ...


@dataclass
class Trained:
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    samples: list[np.ndarray] = field(default_factory=list)
    """Predicted labels for evenly spaced val images, at the working size."""


@dataclass(frozen=True)
class TrainingTask:
    """A trial, which sees val alone; or, with a folder to keep the model in, a final training."""

    recipe: Recipe
    dataset: Dataset
    objective: Objective
    seed: int
    keep_in: Path | None = None

    def run(self, on_check: OnCheck) -> Trained:
        trained, recipe = Trained(), self.recipe
        feed = Feed(self.dataset, Variant(recipe.variant, recipe), recipe, self.seed)
        with _peak_memory(trained.costs):
            cached_seconds = feed.prepare()
            training = Training(feed, recipe, self.objective, self.seed, on_check)
            model, seconds = MODELS[recipe.model].load().fit(training)
            val = evaluate(model, feed, self.dataset.splits["val"], final=bool(self.keep_in))
            if not math.isfinite(val.scores.summed_loss):
                raise DivergedError(f"The val loss is {val.scores.summed_loss}.")
            trained.evaluations["val"] = val
            if self.keep_in:
                self._finish(model, feed, self.keep_in, trained)
        trained.costs |= {"train_seconds": seconds + cached_seconds, "parameters": model.parameters}
        return trained

    def _finish(self, model: Model, feed: Feed, folder: Path, trained: Trained) -> None:
        splits = self.dataset.splits
        train = evenly_spaced(splits["train"], _MOST_TRAIN_IMAGES_SCORED)
        trained.evaluations["train"] = evaluate(model, feed, train, final=True)
        if "test" in splits:
            trained.evaluations["test"] = evaluate(model, feed, splits["test"], final=True)
        for example in evenly_spaced(splits["val"], _SAMPLE_PREDICTIONS):
            scores = model.predict_scores(feed.features(example))
            trained.samples.append(best_labels(scores, *scores.shape[:2]))
        manifest = Manifest(
            model=self.recipe.model,
            variant=self.recipe.variant,
            steps=StepOptions.model_validate(self.recipe.model_dump()),
            intake=self.dataset.intake,
            classes=self.dataset.legend.classes,
        )
        Predictor(manifest, model).save(folder)


@dataclass(frozen=True)
class LatencyTask:
    """The median milliseconds from a file to its mask, warm and with no cache, stage by stage."""

    folder: Path
    dataset: Dataset

    def run(self, on_check: OnCheck) -> dict[str, float]:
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


@contextmanager
def _peak_memory(costs: dict[str, float]) -> Iterator[None]:
    """Sampled, because the system's own peak would be that of the worker's whole life."""
    process, done = psutil.Process(), threading.Event()

    def watch() -> None:
        while True:
            resident = process.memory_info().rss / 2**20
            costs["peak_memory_mb"] = max(costs.get("peak_memory_mb", 0), resident)
            if done.wait(0.05):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
