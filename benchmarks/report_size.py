"""How long a report over 1,000 runs takes, and that it loses none.

    python benchmarks/report_size.py FOLDER

FOLDER holds the mlflow.db of a real study that tuned. Its runs are copied, with all their metrics
and artifacts, until a new store has a study of each shape.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlparse

from mlflow.entities import Run as Record
from segbench.tracking.report.archive import Archive
from segbench.tracking.runs import Run, connect
from segbench.tracking.store import Store

TARGET_SECONDS = 30
SHAPES = {"tuned": (100, 4, 5), "wide": (500, 0, 1)}
"""Combinations, with the trials and the finals of each."""

_OWN_TAGS = "segbench.level", "segbench.study", "segbench.final.", "mlflow.", "optuna.study"


def store_in(folder: Path) -> Store:
    return Store(f"sqlite:///{folder.resolve()}/mlflow.db", folder.resolve() / ".segbench/mlflow")


def fill(run: Run, source: Record, tags: dict[str, object], **params: object) -> Run:
    kept = {key: text for key, text in source.data.tags.items() if not key.startswith(_OWN_TAGS)}
    run.log(params=source.data.params | params, metrics=source.data.metrics, tags=kept | tags)
    return run


def copy_final(archive: Archive, source: Record, parent: Run, repeat: int, curves: bool) -> str:
    run = fill(parent.child("final", "final"), source, {}, repeat=repeat)
    for key in source.data.metrics if curves else ():
        if key.startswith("curve/"):
            run.client.log_batch(run.id, archive.client.get_metric_history(source.info.run_id, key))
    places = (each.info.artifact_uri for each in (source, run.client.get_run(run.id)))
    shutil.copytree(*(urlparse(place).path for place in places), dirs_exist_ok=True)
    return run.id


def multiply(archive: Archive, store: Store, shape: tuple[int, int, int]) -> None:
    count, trials, seeds = shape
    (original,) = archive.studies([])
    source = archive.combinations(original)[0]
    ids = [text for key, text in source.data.tags.items() if key.startswith("segbench.final.")]
    finals, tried = list(archive.finals(ids).values()), archive.trials(source)
    study = fill(Run.open_study(store, "large", {}), original, {})
    for number in range(count):
        axes = {"variant": "rgb", "model": "unet", "width": number // 10, "crop": number % 10}
        run = study.child("combination", str(number))
        tags = {"segbench.axes": json.dumps(axes), "segbench.key": number, "optuna.study": run.id}
        tags["segbench.position"] = number
        for at in range(seeds):
            final = finals[at % len(finals)]
            # They tie, so the first few are those whose curves are drawn.
            tags[f"segbench.final.{at}"] = copy_final(archive, final, run, at, number < 12)
        for at in range(trials):
            fill(run.child("trial", "trial"), tried[at % len(tried)], {"optuna.study": run.id})
        fill(run, source, tags)


if __name__ == "__main__":
    real = Archive(connect(store_in(Path(sys.argv[1]))))
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            multiply(real, store_in(Path(scratch)), shape)
            started = time.perf_counter()
            command = [sys.executable, "-m", "segbench", "report", "--out", "out"]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - started
            with open(f"{scratch}/out/report/comparison.csv", encoding="utf-8") as file:
                seeds = [int(row["seeds"]) for row in csv.DictReader(file)]
        assert seeds == [shape[2]] * shape[0], "Runs were lost."
        print(f"{name}, {shape}: {seconds:.1f} s (target {TARGET_SECONDS})")
