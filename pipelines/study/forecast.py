"""What a study will cost, and the budget for each training that makes it fit a total."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from ...errors import InputError
from ...preprocessing.dataset import evenly_spaced
from ..terminal import Terminal
from ..workers.pool import Pool
from .entrants import Entrant, families
from .rehearsal import Costs, RehearsalTask

_MOST_REHEARSED = 36
_LEAST_MINUTES = 0.02
# Seconds of work that a rehearsal does not show, as measured on the benchmarks' machine.
STARTING = 7.0
_REPORTING = 6.0
_LOGGING_A_TRIAL = 0.4
_LOGGING_A_FINAL = 2.0
_REHEARSING = 1.5
# Of a first training's tracing, what each later one and the timing do again.
_RETRACING = 0.2
# After the first two, about half of the trials are pruned, with a third of their budget left.
_UNPRUNED_TRIALS = 2
_SAVED_BY_PRUNING = 1 / 6
_IMAGES_TIMED = 16
_COORDINATOR_MB = 500
_MODELS_IN_A_CHECKPOINT = 4


@dataclass(frozen=True)
class Forecast:
    kin: list[tuple[list[Entrant], Costs]]
    workers: int

    @classmethod
    def rehearse(cls, entrants: Sequence[Entrant], pool: Pool, terminal: Terminal) -> Self:
        """Of very many, only some are rehearsed, and each stands for its neighbours."""
        kin, found = families(entrants), {}
        chosen = evenly_spaced(range(len(kin)), _MOST_REHEARSED)
        with terminal.progress("Timing a few steps", len(chosen)) as bar:

            def rehearse(position: int) -> None:
                first = kin[position][0]
                task = RehearsalTask(first.recipe, first.dataset, first.objective)
                found[position] = pool.using(lambda worker: worker.run(task))
                bar.advance(1)

            pool.for_each(rehearse, chosen, pool.size)
        nearest = (chosen[at * len(chosen) // len(kin)] for at in range(len(kin)))
        return cls(
            [(family, found[at]) for family, at in zip(kin, nearest, strict=True)], pool.size
        )

    def seconds(self, minutes: float | None = None) -> float:
        """From the first training to the report; with these `minutes` in place of its own."""
        lanes = [0.0] * min(self.workers, len(self.kin))
        for family, costs in self.kin:
            heapq.heapreplace(lanes, lanes[0] + self._training(family, costs, minutes))
        timing = sum(
            len(family) * (_tracing(costs) * _RETRACING + _IMAGES_TIMED * costs.an_image + 1)
            for family, costs in self.kin
        )
        return max(lanes) + timing + _REPORTING + (STARTING if self.workers > 1 else 0)

    def minutes_within(self, seconds: float) -> float:
        """The budget of one training at which the rest of the study takes this long."""
        low, high = _LEAST_MINUTES, max(_LEAST_MINUTES, seconds / 60)
        if (missing := self.seconds(low) - seconds) > 0:
            raise InputError(
                f"`total_minutes` is {math.ceil(missing / 60)} too low even to start, score and "
                "log every training. Raise it, or lower `trials` or `seeds`."
            )
        while high - low > 1e-4:
            middle = (low + high) / 2
            low, high = (middle, high) if self.seconds(middle) <= seconds else (low, middle)
        return round(low, 3)

    def show(self, spent: float, minutes: float | None, terminal: Terminal) -> list[dict[str, Any]]:
        """Print it, and return a row for each combination. `spent` is the seconds before it."""
        rows, cells = [], []
        for family, costs in self.kin:
            for at, entrant in enumerate(family):
                axes, finals = entrant.combination.axes, entrant.options.finals
                count, seconds = entrant.trials + finals, self._training(family, costs, minutes)
                work = {"trainings": 0 if at else count, "seconds": 0 if at else seconds}
                sizes = {"memory_mb": costs.memory_mb, "disk_mb": costs.model_mb * finals}
                rows.append(axes | work | sizes)
                shown = *axes.values(), work["trainings"], _duration(work["seconds"])
                cells.append([*map(str, shown), *(f"{size:,.0f}" for size in sizes.values())])
        terminal.say()
        terminal.table([*axes, "trainings", "time", "memory MB", "disk MB"], cells, len(axes))
        memory = _COORDINATOR_MB + self.workers * max(costs.memory_mb for _, costs in self.kin)
        checkpoint = _MODELS_IN_A_CHECKPOINT * max(costs.model_mb for _, costs in self.kin)
        disk = self.workers * checkpoint + sum(row["disk_mb"] for row in rows)
        terminal.say(
            f"\n{sum(row['trainings'] for row in rows):,} training(s) on {self.workers} worker(s). "
            f"Expect {_duration(spent + self.seconds(minutes))}, "
            f"{memory / 1024:.1f} GB of memory and {disk / 1024:.2f} GB of disk.",
            "bold",
        )
        terminal.say("That is for all of the study. Work that can be reused makes it less.")
        return rows

    def _training(self, family: list[Entrant], costs: Costs, minutes: float | None) -> float:
        first, options = family[0], family[0].options
        one = _seconds_of_one(costs.training, first.recipe.minutes, minutes)
        prunable = 0 if options.total_minutes else max(0, first.trials - _UNPRUNED_TRIALS)
        share = 1 - _SAVED_BY_PRUNING * prunable / max(1, first.trials)
        start = _tracing(costs) * _RETRACING
        trial = start + _LOGGING_A_TRIAL + share * (one + costs.scoring_a_trial)
        final = one + len(family) * (start + costs.scoring_a_final + _LOGGING_A_FINAL)
        at_once = math.ceil(self.workers / len(self.kin))
        trials, finals = (math.ceil(count / at_once) for count in (first.trials, options.finals))
        return _tracing(costs) - start + trials * trial + finals * final


def _seconds_of_one(rehearsed: float, own_minutes: float | None, minutes: float | None) -> float:
    """A training's seconds under another budget than it was rehearsed with."""
    if minutes is None or own_minutes is None:
        return rehearsed
    overrun = rehearsed - 60 * own_minutes
    return 60 * minutes + overrun if overrun >= 0 else min(60 * minutes, rehearsed)


def _tracing(costs: Costs) -> float:
    return max(0.0, costs.rehearsing - _REHEARSING)


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
