"""The forest against scikit-image's recipe for trainable segmentation, on MSRC-21's test list.

Each contender runs alone in a new process, on every core. Times include the features.
"""

import dataclasses
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from segbench.models.decision import best_labels
from segbench.models.forest.forest import Forest
from segbench.models.interface import Training
from segbench.models.metrics import Objective, Scores
from segbench.models.options import ModelOptions
from segbench.preprocessing.dataset import Dataset, evenly_spaced
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.options import DataOptions, FeedOptions
from segbench.preprocessing.variants import Variant

from ..harness import Bench, apart
from ..peers import scikit_forest
from ..table import Row, Target
from ..training import dataset_of

Predict = Callable[[np.ndarray], np.ndarray]

FULL = "rgb_lab_f17_hog_textons"
INPUT = "MSRC-21"
# Of six settings tried on val: the most accurate, and the smallest.
RECIPES = {
    "scikit-image's recipe, tuned": partial(scikit_forest.train, sigma=64, min_samples_leaf=8),
    "scikit-image's recipe, quick": partial(
        scikit_forest.train, sigma=16, max_depth=10, max_samples=0.3
    ),
}
TWICE, THRICE = Target("faster", 2), Target("faster", 3)
BUDGET = 0.25
"""As a share of the recipe's time. With what `minutes` does not count, it must be under a third."""


class Outcome(NamedTuple):
    scores: dict[str, float]
    seconds: float
    image_seconds: float
    megabytes: float


def rows(bench: Bench) -> Iterator[Row]:
    msrc = dataset_of(DataOptions(dataset="msrc", data=bench.data / "msrc"))
    splits = {name: evenly_spaced(own, 4) for name, own in msrc.splits.items()}
    few = dataclasses.replace(msrc, splits=splits)
    apart(measure, few, ours)  # After an installation, this compiles.
    measured = partial(apart, measure, bench.pick(few, msrc))
    default = measured(ours)
    for work, value, target, unit in (
        ("pixel accuracy", default.scores["accuracy"], Target("at least", 0.8), "share"),
        ("class average", default.scores["mean_accuracy"], Target("at least", 0.7), "share"),
        ("mIoU", default.scores["miou"], None, "score"),
        ("training", default.seconds, Target("at most", 180), "seconds"),
        ("memory", default.megabytes, Target("at most", 4096), "megabytes"),
    ):
        yield Row(f"Forest: {work}", INPUT, [value], target, unit=unit)
    for peer, train in RECIPES.items():
        rival = measured(train)
        brief = measured(partial(ours, minutes=BUDGET * rival.seconds / 60))
        accuracies = brief.scores["accuracy"], rival.scores["accuracy"]
        for work, own, theirs, target, unit in (
            ("Forest: an image", default.image_seconds, rival.image_seconds, TWICE, "seconds"),
            ("Brief forest: training", brief.seconds, rival.seconds, THRICE, "seconds"),
            ("Brief forest: pixel accuracy", *accuracies, Target("ahead", 0), "share"),
        ):
            yield Row(work, INPUT, [own], target, peer, [theirs], unit)


def ours(dataset: Dataset, **settings: float) -> Predict:
    feed = Feed(dataset, Variant(FULL), FeedOptions(), seed=0)
    feed.variant.fit("textons", map(dataset.image, dataset.splits["train"]))
    forest, _ = Forest.fit(Training(feed, ModelOptions(**settings), Objective(), seed=0))
    return lambda image: best_labels(forest.predict_scores(feed.variant(image)), *image.shape[:2])


def measure(dataset: Dataset, train: Callable[[Dataset], Predict]) -> Outcome:
    started = time.perf_counter()
    predict = train(dataset)
    seconds = time.perf_counter() - started

    scores, times = Scores.empty(len(dataset.legend.classes)), []
    for example in dataset.splits["test"]:
        image, started = dataset.image(example), time.perf_counter()
        scores.add(dataset.labels(example), predict(image))
        times.append(time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Outcome(scores.summary(), seconds, float(np.median(times)), peak)
