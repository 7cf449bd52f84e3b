"""What is wrong with a data set. Problems are collected, so that users see them all at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """An error stops a study. A warning says what segbench did about something odd."""

    level: Literal["error", "warning"]
    kind: str
    message: str
    file: str | None = None

    def __str__(self) -> str:
        return f"{self.file}: {self.message}" if self.file else self.message


class Problems(list[Problem]):
    def error(self, kind: str, message: str, file: object = None) -> None:
        self.append(Problem("error", kind, message, None if file is None else str(file)))

    def warn(self, kind: str, message: str, file: object = None) -> None:
        self.append(Problem("warning", kind, message, None if file is None else str(file)))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self if problem.level == "error"]


def listed(items: Iterable[object], most: int = 6) -> str:
    """The first few items, for a message: `a, b, c and 12 more`."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
