"""Real short trials across the networks' search space, on which tuners can be replayed."""

import json
import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from segbench.models.interface import Check, DivergedError
from segbench.models.metrics import Objective
from segbench.models.search import NETWORK_SPACE, Range
from segbench.pipelines.options import Recipe
from segbench.pipelines.tasks import TrainingTask
from segbench.pipelines.workers.process import Process
from segbench.pipelines.workers.shares import Share

from .training import dataset_of

_DRAWS_FOR_AN_OPTIMIZER = 14
# The learning rate matters most, so a trial stands in first of all for those with a similar one.
_IMPORTANCE = {"learning_rate": 3.0, "weight_decay": 1.0, "dropout": 1.0}


class Recorded(NamedTuple):
    values: dict[str, Any]
    curve: list[float]
    """Val mIoU at each check. It is short if the loss diverged."""


def record(recipe: Recipe, kept_in: Path) -> list[Recorded]:
    """The defaults first, then a Latin hypercube for each optimizer. It goes on from `kept_in`."""
    kept = json.loads(kept_in.read_text("utf-8")) if kept_in.exists() else []
    trials = [Recorded(*each) for each in kept]
    defaults = {name: recipe.in_effect()[name] for name in NETWORK_SPACE}
    if not (missing := [defaults, *_draws()][len(trials) :]):
        return trials
    dataset = dataset_of(recipe.data_options)
    with tempfile.TemporaryDirectory() as scratch:
        worker = Process([recipe.model], Share(threads=1), Path(scratch, "log"))
        for values in missing:
            task = TrainingTask(recipe.with_values(values), dataset, Objective(), seed=0)
            trials.append(Recorded(values, _curve(worker, task)))
            kept_in.write_text(json.dumps(trials), "utf-8")
        worker.stop()
    return trials


def nearest(trials: list[Recorded], values: Mapping[str, Any]) -> Recorded:
    alike = [each for each in trials if each.values["optimizer"] == values["optimizer"]]
    return min(alike, key=lambda each: math.dist(_place(each.values), _place(values)))


def _curve(worker: Process, task: TrainingTask) -> list[float]:
    curve: list[float] = []

    def note(check: Check) -> bool:
        curve.append(check.objective)
        return True

    with suppress(DivergedError):
        worker.run(task, note)
    return curve


def _draws() -> Iterator[dict[str, Any]]:
    rng, count = np.random.default_rng(0), _DRAWS_FOR_AN_OPTIMIZER
    for optimizer in NETWORK_SPACE["optimizer"]:
        ranges = _ranges(optimizer)
        shares = {name: (rng.permutation(count) + 0.5) / count for name in ranges}
        for draw in range(count):
            drawn = {name: _at(span, shares[name][draw]) for name, span in ranges.items()}
            yield {"optimizer": optimizer, "weight_decay": 0.0} | drawn


def _ranges(optimizer: str) -> dict[str, Range]:
    space = {name: NETWORK_SPACE[name] for name in _IMPORTANCE}
    found = {
        name: at({"optimizer": optimizer}) if callable(at) else at for name, at in space.items()
    }
    return {name: each for name, each in found.items() if isinstance(each, Range)}


def _at(span: Range, share: float) -> float:
    if span.log:
        return float(span.low * (span.high / span.low) ** share)
    return float(span.low + share * (span.high - span.low))


def _place(values: Mapping[str, Any]) -> list[float]:
    def share(span: Range, value: float) -> float:
        scale = math.log if span.log else float
        return (scale(value) - scale(span.low)) / (scale(span.high) - scale(span.low))

    ranges = _ranges(values["optimizer"])
    return [_IMPORTANCE[name] * share(span, values[name]) for name, span in ranges.items()]
