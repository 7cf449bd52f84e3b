"""Running segbench as users do."""

import csv
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
FOREST = {"variant": "rgb", "model": "forest", "trees": 4, "stages": 1, "tree_samples": 300}
"""A model that trains in a moment."""


def environment():
    """With this Python first on the path, which is the one that `--env-manager local` takes."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def call(module, *arguments, cwd=None):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)


def flags(**settings):
    return [part for name, value in settings.items() for part in (f"--{name}", value)]


def client_of(folder):
    from mlflow import MlflowClient  # Not before the tests have turned its telemetry off.

    return MlflowClient(f"sqlite:///{Path(folder).resolve() / 'mlflow.db'}")


def runs_of(folder, level=None):
    """The runs of the store in a folder, oldest first."""
    client = client_of(folder)
    experiments = [each.experiment_id for each in client.search_experiments()]
    query = f"tags.`segbench.level` = '{level}'" if level else ""
    return client.search_runs(experiments, query, order_by=["start_time ASC"])


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
