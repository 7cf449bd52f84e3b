"""How long a user waits before anything happens."""

from collections.abc import Iterator

from ..harness import Bench, in_turns, segbench
from ..table import Row, Target


def rows(bench: Bench) -> Iterator[Row]:
    [seconds] = in_turns(bench.pick(2, 10), lambda: segbench("--help").seconds)
    yield Row("`segbench --help`", "", seconds[1:], Target("at most", 0.3))
