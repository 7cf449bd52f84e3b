"""What the user sees while waiting. Into a file or a pipe it writes plain, unbroken lines."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table

_WIDTH_OF_A_FILE = 200


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_FILE
    return console


class Terminal:
    def __init__(self) -> None:
        self._console = _console()

    def say(self, text: str = "", style: str | None = None) -> None:
        self._console.print(text, style=style, soft_wrap=True)

    def table(self, titles: Sequence[str], rows: Sequence[Sequence[str]], texts: int = 1) -> None:
        """The first `texts` columns are words, and the rest numbers."""
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for position, title in enumerate(titles):
            table.add_column(
                title, justify="left" if position < texts else "right", overflow="fold"
            )
        for row in rows:
            table.add_row(*row)
        self._console.print(table)

    @contextmanager
    def progress(self, title: str, total: float = 1) -> Iterator["Bar"]:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        with Progress(
            *columns,
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            refresh_per_second=2,
        ) as progress:
            task = progress.add_task(title, total=1, left="")
            yield Bar(total, lambda done, left: progress.update(task, completed=done, left=left))


class Bar:
    """How much of some work is done, and from that the time that is left."""

    def __init__(self, total: float, show: Callable[[float, str], None]) -> None:
        self._total, self._show, self._started = total, show, time.monotonic()
        self._lock, self._done = threading.Lock(), 0.0

    def set(self, done: float, total: float) -> None:
        self.advance(done / total * self._total - self._done)

    def advance(self, amount: float) -> None:
        with self._lock:
            self._done += amount
            self._show(self._done / self._total if self._total else 1, self.time_left)

    def skip(self, amount: float) -> None:
        """Take out work that turned out to need no time."""
        with self._lock:
            self._total -= amount

    @property
    def time_left(self) -> str:
        if self._done <= 0:
            return ""
        seconds = (time.monotonic() - self._started) * max(0, self._total / self._done - 1)
        return f"{timedelta(seconds=round(seconds))} left"
