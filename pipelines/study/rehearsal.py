"""A few seconds of one combination, to learn what all of it will cost."""

import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...models.interface import Training
from ...models.metrics import Objective
from ...preprocessing.dataset import Dataset, evenly_spaced
from ...preprocessing.feed import Feed
from ..assessment import MOST_TRAIN_IMAGES_SCORED, assess, assess_trial, package
from ..options import Recipe
from ..tasks import peak_memory

_IMAGES = 4


class Costs(NamedTuple):
    """In seconds, but for the last two."""

    rehearsing: float
    training: float
    scoring_a_trial: float
    scoring_a_final: float
    an_image: float
    memory_mb: float
    model_mb: float


@dataclass(frozen=True)
class RehearsalTask:
    recipe: Recipe
    dataset: Dataset
    objective: Objective

    def run(self, on_check: object) -> Costs:
        recipe, splits = self.recipe, self.dataset.splits
        few = evenly_spaced(splits["val"], _IMAGES)
        sample = replace(self.dataset, splits={"train": few[:1], "val": few})
        feed = Feed(self.dataset, recipe.preprocessing(), recipe, seed=0)
        memory: dict[str, float] = {}
        with peak_memory(memory), tempfile.TemporaryDirectory() as scratch:
            feed.prepare()
            marks = [time.perf_counter()]
            training = Training(feed, recipe, self.objective, seed=0, is_rehearsal=True)
            model, seconds = recipe.entry.load().fit(training)
            assess_trial(model, feed, replace(sample, splits={"val": few[:1]}))
            marks.append(time.perf_counter())
            assess_trial(model, feed, sample)
            marks.append(time.perf_counter())
            folder = Path(scratch, "predictor")
            assess(package(model, feed.variant, self.dataset, recipe), sample, recipe, folder)
            marks.append(time.perf_counter())
            size = sum(path.stat().st_size for path in folder.rglob("*"))
        rehearsing, trial, final = np.diff(marks).tolist()
        an_image = trial / len(few)
        unscored = max(0, len(splits["train"]) - MOST_TRAIN_IMAGES_SCORED)
        others = max(0, sum(map(len, splits.values())) - unscored - len(few))
        scoring = an_image * len(splits["val"]), final + an_image * others
        return Costs(
            rehearsing, seconds, *scoring, an_image, memory["peak_memory_mb"], size / 2**20
        )
