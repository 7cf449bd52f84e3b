"""The coordinator's handle on something that runs tasks, wherever that is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from ...errors import SegbenchError
from ...models.interface import Check
from ..tasks import Task

Outcome = TypeVar("Outcome")
Reply = tuple[Literal["check", "done", "error"], Any]


class PrunedError(Exception):
    """The coordinator ended a training at a check."""


class TaskError(SegbenchError):
    """A task raised an error that nobody expected, or its process died."""


class MachineLostError(Exception):
    """A worker's machine went away. That says nothing about the task, which can be run again."""


class Worker(ABC):
    machine: str
    hardware: str
    beside = 0
    """The most that were busy on the same machine during its present task."""

    def run(
        self, task: Task[Outcome], keep_going: Callable[[Check], bool] = lambda check: True
    ) -> Outcome:
        kind, content = self.begin(task)
        while kind == "check":
            kind, content = self.answer(keep_going(content))
        if kind == "error":
            raise content
        outcome: Outcome = content
        return outcome

    @abstractmethod
    def begin(self, task: Task[Any]) -> Reply: ...

    @abstractmethod
    def answer(self, keep_going: bool) -> Reply:
        """Answer a check, at which the task waits."""

    @abstractmethod
    def stop(self) -> None:
        """A task under way ends with KeyboardInterrupt, in the thread that waits for it."""
