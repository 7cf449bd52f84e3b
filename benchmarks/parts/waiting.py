"""The share of a training that goes to its data. `unet3` is the quickest network, so waits most."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.parallel import usable_cores
from segbench.preprocessing.steps import THESIS_VARIANTS
from segbench.preprocessing.variants import Variant

from ..harness import Bench
from ..table import Row, Target
from ..training import dataset_of, fit, recipe_of, use_threads

VARIANTS = (*THESIS_VARIANTS, "grey_gamma_clahe_edges", "f17", "hog", "textons")
TARGET = Target("at most", 0.05)


class Meter:
    """The seconds that a training waits for a feed, and those that the feed's threads work."""

    def __init__(self, feed: Feed) -> None:
        self._waited = self._worked = 0.0
        self.marks: list[tuple[float, float, float]] = []
        for name in ("batches", "val_images"):
            setattr(feed, name, partial(self._wait, getattr(feed, name)))
        for name in ("batch", "features"):
            setattr(feed, name, partial(self._work, getattr(feed, name)))

    def mark(self, _: object) -> None:
        self.marks.append((time.perf_counter(), self._waited, self._worked))

    def _wait(self, items: Callable[..., Iterator[Any]], *arguments: object) -> Iterator[Any]:
        asked = time.perf_counter()
        for item in items(*arguments):
            self._waited += time.perf_counter() - asked
            yield item
            asked = time.perf_counter()

    def _work(self, make: Callable[..., Any], *arguments: object) -> Any:
        started = time.thread_time()
        made = make(*arguments)
        self._worked += time.thread_time() - started
        return made


def rows(bench: Bench) -> Iterator[Row]:
    measure = partial(shares, bench.data / "camvid", bench.pick(0.03, 0.05, 0.5))
    variants, cores = bench.pick(VARIANTS[-1:], VARIANTS), usable_cores()
    for workers in (1, cores):
        use_threads(cores // workers)
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            # The spare ones keep the other cores busy while the last is measured.
            results = pool.map(measure, [*variants, *variants[-1:] * (workers - 1)])
            for variant, (waited, worked) in zip(variants, results, strict=False):
                name = f"CamVid `{variant}`"
                if workers == 1:
                    yield Row("Waiting for data", name, waited, TARGET, unit="share")
                else:  # With no core to spare, the time that makes a batch is lost to training.
                    lost = list(map(max, waited, worked))
                    yield Row("Making data, one training a core", name, lost, TARGET, unit="share")


def shares(data: Path, minutes: float, variant: str) -> list[list[float]]:
    """Of the time between each two checks: the shares of waiting, and of the feed's work."""
    recipe = recipe_of(data=data, variant=variant, model="unet3", minutes=minutes)
    feed = Feed(dataset_of(recipe.data_options), Variant(variant, recipe), recipe, seed=0)
    meter = Meter(feed)
    fit(feed, recipe, 0, meter.mark)
    seconds, *spent = np.diff(meter.marks, axis=0).T
    return (spent / seconds).tolist()
