"""How far along a training is, when to look at val, and what learning rate that calls for."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .options import TrainingOptions

_CHECKS_ON_THE_CLOCK = 10
# At this rate, checks take about a twentieth of a small U-Net's time on two cores.
_VAL_PIXELS_PER_SECOND = 18_000
_SHARE_FOR_CHECKS = 0.1
_LONGEST_WAIT = 1.0
_WARM_UP = 0.05
_PLATEAU_FACTOR = 0.1


class ActiveClock:
    """Seconds, less those in which the process was asleep, stopped or waiting for a server."""

    def __init__(self) -> None:
        self._last, self._seconds = (time.monotonic(), time.process_time()), 0.0

    def __call__(self) -> float:
        (wall, work), self._last = self._last, (time.monotonic(), time.process_time())
        self._seconds += min(self._last[0] - wall, self._last[1] - work + _LONGEST_WAIT)
        return self._seconds


class Budget:
    """Progress runs from 0 to 1, by steps or by the clock, whichever is further."""

    def __init__(
        self,
        options: TrainingOptions,
        steps_per_epoch: int,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self._clock = clock or ActiveClock()
        self._started = self._clock()
        self._reached, self._checking = 0, 0.0
        self._steps = math.ceil(options.epochs * steps_per_epoch) if options.epochs else math.inf
        self._seconds = 60 * (options.minutes or (math.inf if options.epochs else 1))
        self.checks = math.ceil(options.epochs) if options.epochs else _CHECKS_ON_THE_CLOCK
        self.val_pixels = math.inf if options.epochs else self._seconds * _VAL_PIXELS_PER_SECOND
        """How much of val a check may look at."""

    @property
    def seconds(self) -> float:
        return self._clock() - self._started

    @property
    def state(self) -> list[Any]:
        return [self.seconds, self._reached, self._checking]

    def restore(self, state: list[Any]) -> None:
        seconds, self._reached, self._checking = state
        self._started = self._clock() - seconds

    def expected_seconds(self, of_a_step: float, of_a_check: float) -> float:
        return min(self._steps * of_a_step + self.checks * of_a_check, self._seconds + of_a_check)

    def progress(self, steps: int) -> float:
        return min(1.0, max(steps / self._steps, self.seconds / self._seconds))

    def check_due(self, steps: int) -> int | None:
        """The number of the check to make now, if any. On the clock, a slow network skips some."""
        reached = math.floor(self.progress(steps) * self.checks + 1e-9)
        is_new, self._reached = reached > self._reached, reached
        is_dear = self.val_pixels < math.inf and self._checking > _SHARE_FOR_CHECKS * self.seconds
        return reached if is_new and (reached == self.checks or not is_dear) else None

    @contextmanager
    def checking(self) -> Iterator[None]:
        started = self._clock()
        yield
        self._checking += self._clock() - started


class Schedule:
    """The learning rate as a share of its peak, and early stopping."""

    def __init__(self, options: TrainingOptions, checks: int) -> None:
        self._kind = options.schedule
        self._patience = options.patience or max(5, checks // 2)
        self._best = -math.inf
        self._checks_since_best = 0
        self._after_plateaus = 1.0

    @property
    def state(self) -> list[Any]:
        return [self._best, self._checks_since_best, self._after_plateaus]

    def restore(self, state: list[Any]) -> None:
        self._best, self._checks_since_best, self._after_plateaus = state

    def rate(self, progress: float) -> float:
        if self._kind != "cosine":
            return self._after_plateaus
        warm = min(1.0, 0.02 + progress / _WARM_UP)
        return warm * (1 + math.cos(math.pi * progress)) / 2

    def is_best(self, score: float) -> bool:
        """Take note of a check. On a tie the later one wins, having trained for longer."""
        self._checks_since_best = 0 if score >= self._best else self._checks_since_best + 1
        self._best = max(self._best, score)
        stalled = self._checks_since_best
        if self._kind == "plateau" and stalled and stalled % max(1, self._patience // 2) == 0:
            self._after_plateaus *= _PLATEAU_FACTOR
        return not stalled

    @property
    def should_stop(self) -> bool:
        return self._checks_since_best >= self._patience
