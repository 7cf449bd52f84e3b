"""Where a network's training stands, apart from its weights and its optimizer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..budget import Budget, Schedule
from ..checkpoint import State
from ..interface import Training
from ..metrics import Scores


class Course:
    def __init__(self, training: Training, weights: list[np.ndarray]) -> None:
        self.budget = Budget(training.options, training.data.steps_per_epoch)
        self.schedule = Schedule(training.options, self.budget.checks)
        self.best = weights
        self.steps = 0
        self._seen, self._losses = Scores.empty(len(training.data.class_pixels)), [0.0, 0]

    def count_step(self, loss: float, truth: np.ndarray, predicted: np.ndarray) -> None:
        self.steps += 1
        self._seen.add(truth, predicted)
        self._losses = [self._losses[0] + loss, self._losses[1] + 1]

    def take_train_curves(self) -> dict[str, float]:
        """Scores on the batches since this was last called."""
        summary = self._seen.summary() | {"loss": self._losses[0] / self._losses[1]}
        self._seen, self._losses = Scores.empty(len(self._seen.confusion)), [0.0, 0]
        return {f"train_{name}": value for name, value in summary.items()}

    def state(self, **others: Sequence[np.ndarray]) -> State:
        """Itself, with the lists of arrays that `restore` is to give back."""
        lists = others | {"best": self.best, "seen": [self._seen.confusion]}
        facts: dict[str, Any] = {
            "budget": self.budget.state,
            "schedule": self.schedule.state,
            "steps": self.steps,
            "losses": self._losses,
            "lengths": {name: len(arrays) for name, arrays in lists.items()},
        }
        return State(
            facts, {f"{name}.{at}": one for name in lists for at, one in enumerate(lists[name])}
        )

    def restore(self, state: State) -> dict[str, list[np.ndarray]]:
        facts, arrays = state
        lists = {
            name: [arrays[f"{name}.{at}"] for at in range(length)]
            for name, length in facts["lengths"].items()
        }
        self.budget.restore(facts["budget"])
        self.schedule.restore(facts["schedule"])
        self.steps, self._losses = facts["steps"], facts["losses"]
        self.best, self._seen = lists.pop("best"), Scores(lists.pop("seen")[0])
        return lists
