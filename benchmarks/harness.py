"""What a part is given, and the ways to time things."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

Value = TypeVar("Value")
Length = Literal["smoke", "short", "full"]

PEERS = Path(__file__).parent / "peers"
"""The peers that are scripts of their own."""


@dataclass(frozen=True)
class Bench:
    data: Path
    """Holds camvid, msrc and aerial."""
    peer_python: Path
    """Has what peers/requirements.txt lists."""
    length: Length

    def pick(self, smoke: Value, short: Value, full: Value | None = None) -> Value:
        """The amount of work for this run's length. `smoke` only shows that a part runs."""
        return {"smoke": smoke, "short": short, "full": full or short}[self.length]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of its largest process, which Linux starts from the peak of the caller."""
    output: str


def command(*words: object, **variables: object) -> Cost:
    """Run a command to its end, with these additions to its environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, words)), env=environment, stdout=subprocess.PIPE, text=True
    )
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{words} failed after printing:\n{output}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def segbench(*words: object, **variables: object) -> Cost:
    return command(sys.executable, "-m", "segbench", *words, **variables)


def apart(function: Callable[..., Value], *arguments: object) -> Value:
    """Call a function in a new process, which shares no memory, import or cache with this one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def in_turns(turns: int, *contenders: Callable[[], Value]) -> list[tuple[Value, ...]]:
    """What each contender returns in each turn. Taking turns gives them the same disturbances."""
    return list(zip(*([each() for each in contenders] for _ in range(turns)), strict=True))


def stopwatch(work: Callable[[], object], least_seconds: float = 0.03) -> Callable[[], float]:
    """A function that times a warm call of `work`. Quick work is repeated."""

    def seconds() -> float:
        # In every turn, because a virtual machine soon gives idle memory back to its host.
        work()
        calls, started = 0, time.perf_counter()
        while not calls or time.perf_counter() - started < least_seconds:
            work()
            calls += 1
        return (time.perf_counter() - started) / calls

    return seconds
