"""How studies survive, scale and keep to their forecasts, against the targets.

    python benchmarks/studies.py DATA [kills] [memory] [workers] [forecast] [total] [rate] [outage]

DATA holds `camvid` and `msrc`. `rate` needs SEGBENCH_TEST_POSTGRES, as the tests do.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}

from commands import FOREST, flags, rows_of, runs_of
from scenes import write_folder
from servers import TrackingServer, kill_tree, postgres_database, wait_until

KILLS = 20
SCORES = ("train_miou", "val_miou", "val_accuracy", "val_loss")
SMALL_UNET = {"variant": "rgb", "model": "unet3", "size": "96x72", "crop": 64, "width": 8}
GRID = {"size": "160x120", "trials": 0, "epochs": 1}


@contextmanager
def new_store() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def start(**settings: Any) -> psutil.Popen:
    command = [sys.executable, "-u", "-m", "segbench", "run", *map(str, flags(**settings))]
    return psutil.Popen(command, stdout=subprocess.PIPE, text=True)


def finish(**settings: Any) -> tuple[float, str]:
    """The seconds of a whole command, and its output."""
    started, process = time.perf_counter(), start(**settings)
    output, _ = process.communicate()
    assert process.returncode == 0, output
    return time.perf_counter() - started, output


def timed(**settings: Any) -> tuple[float, str]:
    with new_store():
        return finish(**settings)


def scores() -> list[list[str]]:
    return [[row[name] for name in SCORES] for row in rows_of("out/results.csv")]


def wait_for_a_random_moment(rng: random.Random) -> None:
    """One time in four while a study starts, and else once it has begun to train again."""
    if rng.random() < 0.25:
        time.sleep(rng.uniform(1, 10))
        return

    def checkpoints() -> set[int]:
        with suppress(FileNotFoundError):
            files = Path().glob(".segbench/*/checkpoints/*/[!.]*")
            return {path.stat().st_mtime_ns for path in files}
        return set()

    before = checkpoints()
    wait_until(lambda: checkpoints() - before)
    time.sleep(rng.uniform(0, 4))


def kills(data: Path) -> None:
    settings = SMALL_UNET | {"data": data / "camvid", "out": "out", "workers": 1}
    settings |= {"trials": 5, "seeds": 2, "epochs": 4, "threads": 1}
    with new_store():
        finish(**settings)
        unbroken = scores()
    rng, finished, outputs = random.Random(0), set(), []
    with new_store():
        for _ in range(KILLS):
            process = start(**settings)
            wait_for_a_random_moment(rng)
            assert process.poll() is None, "It finished too early. Give it more epochs."
            kill_tree(process)
            outputs.append(process.stdout.read())
            if Path("mlflow.db").exists():
                ended = (run for run in runs_of(".") if "segbench.outcome" in run.data.tags)
                finished |= {run.info.run_id for run in ended}
        outputs.append(finish(**settings)[1])
        runs = runs_of(".")
        counts = Counter(f"{run.info.status} {run.data.tags['segbench.level']}" for run in runs)
        ends = Counter(re.findall(r"((?:trial|final) \d+): (?:val|pruned)", "".join(outputs)))
        print(f"After {KILLS} kills: {dict(counts)}")
        print(f"Finished before the last start: {len(finished)}")
        print(f"Of those, lost: {len(finished - {run.info.run_id for run in runs})}")
        print(f"Finished twice: {sum(count > 1 for count in ends.values())}")
        print(f"Starts from a checkpoint: {''.join(outputs).count('from its checkpoint')}")
        print(f"Scores equal the unbroken study's: {scores() == unbroken} {unbroken}")


def memory(data: Path) -> None:
    with new_store():
        process = start(data=data / "camvid", trials=201, epochs=0.05, **SMALL_UNET)
        resident = {}
        for line in process.stdout:
            if found := re.search(r"trial (19|199):", line):
                members = process, *process.children(recursive=True)
                resident[int(found[1]) + 1] = [each.memory_info().rss >> 20 for each in members]
    growth = sum(resident[200]) / sum(resident[20]) - 1
    print(f"MB resident in the coordinator and its worker, by trials: {resident}; {growth:+.1%}")


def workers(data: Path) -> None:
    finish_caching(data / "camvid", GRID)
    for count in ("", 1, 3):
        seconds, _ = timed(data=data / "camvid", workers=count, **GRID)
        print(f"The CamVid grid with workers={count or 'default'}: {seconds:.0f} s", flush=True)


def finish_caching(data: Path, settings: dict[str, Any]) -> None:
    timed(
        data=data, **settings | {"variant": "rgb_superpixels", "model": "forest", "dry_run": True}
    )


def forecast(data: Path) -> None:
    studies = {
        "camvid": {"variant": "rgb,rgb_lbp", "size": "240x180", "trials": 2, "epochs": 1},
        "msrc": {
            "variant": "rgb_lab",
            "model": "forest,fast",
            "trials": 0,
            "seeds": 2,
            "epochs": 1,
        },
    }
    for name, settings in studies.items():
        _, output = timed(data=data / name, dry_run=True, **settings)
        hours, minutes, seconds = map(int, re.findall(r"Expect (\d+):(\d+):(\d+)", output)[0])
        expected, (real, _) = (
            3600 * hours + 60 * minutes + seconds,
            timed(data=data / name, **settings),
        )
        print(
            f"{name}: expected {expected} s, took {real:.0f} s; {expected / real - 1:+.0%}",
            flush=True,
        )


def total(data: Path) -> None:
    studies = {
        "camvid": {"variant": "rgb,hsv", "model": "unet3", "size": "240x180", "trials": 3},
        "msrc": {"variant": "rgb_lab", "model": "forest,fast", "trials": 1},
    }
    for name, settings in studies.items():
        seconds, _ = timed(data=data / name, total_minutes=3, **settings)
        print(f"{name}: total_minutes=3 took {seconds:.0f} s; {seconds / 180 - 1:+.0%}", flush=True)


def rate(data: Path) -> None:
    """What one coordinator and one server keep up with, when training takes next to no time."""
    with new_store(), postgres_database() as trials, postgres_database() as runs:
        write_folder(Path("data"))
        with TrackingServer(Path.cwd(), runs.replace(":", "+psycopg:", 1)) as server:
            os.environ |= {"MLFLOW_TRACKING_URI": server.url, "SEGBENCH_OPTUNA_STORAGE": trials}
            os.environ["XDG_DATA_HOME"] = str(Path.cwd())
            process, marks = start(data="data", trials=150, workers=16, **FOREST), []
            for line in process.stdout:
                if re.search(r"trial (30|130):", line):
                    own = sum(process.cpu_times()[:2])
                    marks.append((time.perf_counter(), own, server.cpu_seconds()))
    wall, coordinator, tracking = (last - first for first, last in zip(*marks, strict=True))
    print(f"{100 / wall:.1f} trials a second, with everything on this machine.")
    print(
        f"CPU ms for a trial: {10 * coordinator:.0f} coordinator, {10 * tracking:.0f} MLflow server"
    )


def outage(data: Path) -> None:
    from mlflow import MlflowClient

    with new_store(), TrackingServer(Path.cwd()) as server:
        os.environ |= {"MLFLOW_TRACKING_URI": server.url, "XDG_DATA_HOME": str(Path.cwd())}
        process = start(data=data / "camvid", trials=0, epochs=8, patience=8, **SMALL_UNET)
        client = MlflowClient(server.url)

        def training() -> list[Any]:
            experiments = [each.experiment_id for each in client.search_experiments()]
            return client.search_runs(experiments, "metrics.`curve/epoch` > 0")

        [final] = wait_until(training)
        server.kill()
        time.sleep(60)
        server.start()
        process.communicate()
        steps = [
            each.step for each in client.get_metric_history(final.info.run_id, "curve/val_miou")
        ]
        print(f"After a minute away: exit code {process.returncode}, checks {sorted(steps)}")


if __name__ == "__main__":
    everything = {
        each.__name__: each for each in (kills, memory, workers, forecast, total, rate, outage)
    }
    for part in sys.argv[2:] or everything:
        with patch.dict(os.environ):
            everything[part](Path(sys.argv[1]).resolve())
