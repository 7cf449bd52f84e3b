"""Runs each part in a process and a folder of its own, and writes the table as the rows arrive."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Mapping
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import get_args

from .harness import Bench, Length
from .table import HEADER, failure

PARTS = {
    "steps": ".parts.steps",
    "superpixels": ".parts.superpixels",
    "scores": ".parts.scores",
    "waiting": ".parts.waiting",
    "networks": ".parts.networks",
    "forest": ".parts.forest",
    "checking": ".parts.checking",
    "prediction": ".parts.prediction",
    "startup": ".parts.startup",
    "overhead": ".parts.overhead",
    "tuned": ".parts.tuned",
    "variants": ".parts.variants",
}


def run(parts: Mapping[str, str], bench: Bench, table: Path) -> list[str]:
    """Returns the names of the parts that crashed."""
    table.parent.mkdir(parents=True, exist_ok=True)
    table.write_text("")
    _append(table, HEADER)
    failed = []
    for name, module in parts.items():
        started = time.perf_counter()
        with tempfile.TemporaryDirectory(prefix="segbench-bench-") as folder:
            process = get_context("spawn").Process(
                target=_run_part, args=(module, bench, table, folder)
            )
            process.start()
            process.join()
        if process.exitcode:
            failed.append(name)
            _append(table, failure(name, process.exitcode))
        print(f"Part {name} took {time.perf_counter() - started:.0f} s.", file=sys.stderr)
    return failed


def _run_part(module: str, bench: Bench, table: Path, folder: str) -> None:
    os.chdir(folder)
    # Studies then go to the default store in that folder, and never to the user's own.
    for variable in ("MLFLOW_TRACKING_URI", "SEGBENCH_OPTUNA_STORAGE"):
        os.environ.pop(variable, None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for row in import_module(module, __package__).rows(bench):
        _append(table, str(row))


def _append(table: Path, line: str) -> None:
    print(line, flush=True)
    with table.open("a", encoding="utf-8") as file:
        print(line, file=file)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds camvid, msrc and aerial")
    parser.add_argument("--parts", nargs="*", choices=PARTS, help="default: all")
    parser.add_argument("--length", choices=get_args(Length), default="short")
    parser.add_argument("--peers", type=Path, default=".peers", help="the peers' environment")
    parser.add_argument("--out", type=Path, default="build/bench.md")
    given = parser.parse_args()
    if not (given.data / "camvid").is_dir():
        parser.error(f"{given.data} has no folder named camvid.")
    bench = Bench(given.data.absolute(), given.peers.absolute() / "bin/python", given.length)
    parts = {name: PARTS[name] for name in given.parts or PARTS}
    if failed := run(parts, bench, given.out.absolute()):
        sys.exit(f"Failed: {', '.join(failed)}")
