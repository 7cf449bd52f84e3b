"""The units of a study's work. Each is plain data that a worker runs, and knows no store."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import psutil

from ..models.checkpoint import Checkpoint
from ..models.interface import Check, DivergedError, Training
from ..models.metrics import Objective
from ..preprocessing.dataset import Dataset
from ..preprocessing.feed import Feed
from .assessment import Trained, assess, assess_trial, package
from .options import Recipe

Outcome_co = TypeVar("Outcome_co", covariant=True)
OnCheck = Callable[[Check], None]


class Task(Protocol[Outcome_co]):
    def run(self, on_check: OnCheck) -> Outcome_co: ...


@dataclass(frozen=True)
class TrainingTask:
    """A trial, which sees val alone; or, with a folder to keep the model in, a final training."""

    recipe: Recipe
    dataset: Dataset
    objective: Objective
    seed: int
    keep_in: Path | None = None
    checkpoint: Path | None = None

    def run(self, on_check: OnCheck) -> Trained:
        recipe = self.recipe
        feed = Feed(self.dataset, recipe.preprocessing(), recipe, self.seed)
        costs: dict[str, float] = {}
        with peak_memory(costs):
            cached_seconds = feed.prepare()
            training = Training(
                feed, recipe, self.objective, self.seed, on_check, Checkpoint(self.checkpoint)
            )
            model, seconds = recipe.entry.load().fit(training)
            fitted = time.perf_counter()
            if self.keep_in:
                predictor = package(model, feed.variant, self.dataset, recipe)
                trained = assess(predictor, self.dataset, recipe, self.keep_in)
            else:
                trained = assess_trial(model, feed, self.dataset)
            costs["scoring_seconds"] = time.perf_counter() - fitted
        if not math.isfinite(loss := trained.evaluations["val"].scores.summed_loss):
            raise DivergedError(f"The val loss is {loss}.")
        trained.costs |= costs | {
            "train_seconds": seconds + cached_seconds,
            "parameters": model.parameters,
        }
        return trained


@contextmanager
def peak_memory(costs: dict[str, float]) -> Iterator[None]:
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
