"""How long a user waits before anything happens."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ..harness import Bench, in_turns, segbench
from ..stores import checks_in
from ..table import Row, Target


def rows(bench: Bench) -> Iterator[Row]:
    """The first turn of each fills the caches, and is left out."""
    [seconds] = in_turns(bench.pick(2, 10), lambda: segbench("--help").seconds)
    yield Row("`segbench --help`", "", seconds[1:], Target("at most", 0.3))
    [seconds] = in_turns(bench.pick(2, 3, 6), lambda: first_step(bench.data / "camvid"))
    work = "Start to the first training step, in a new store"
    yield Row(work, "CamVid, cached", seconds[1:], Target("at most", 10))


def first_step(data: Path) -> float:
    """Of the default study. A check is logged with the seconds that it has been training for."""
    folder, started = tempfile.mkdtemp(dir="."), time.time()
    words = sys.executable, "-u", "-m", "segbench", "run", "--data", data, "--minutes", "0.005"
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as study:
        next(line for line in study.stdout if "trial 0:" in line)
        study.kill()
    checks = checks_in(Path(folder, "mlflow.db"), "seconds")
    return min(check.timestamp / 1000 - check.value for check in checks) - started
