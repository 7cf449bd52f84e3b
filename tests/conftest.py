import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from commands import CHECKOUT, call, rows_of
from scenes import save, write_folder
from segbench.preprocessing.loading import load_dataset
from segbench.preprocessing.options import DataOptions

OPT_IN = {
    "real_data": "SEGBENCH_TEST_DATA",
    "pretrained": "SEGBENCH_TEST_PRETRAINED",
    "cluster": "SEGBENCH_TEST_POSTGRES",
}


def pytest_runtest_setup(item):
    for mark, variable in OPT_IN.items():
        if item.get_closest_marker(mark) and not os.environ.get(variable):
            pytest.skip(f"set {variable} to run this")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test reads or writes the developer's cache, state or tracking store."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith(("MLFLOW_", "SEGBENCH_OPTUNA"))
        ]:
            patch.delenv(name)
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("SEGBENCH_CACHE", str(home / "cache"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(tmp_path):
    """Where a test puts its data set. Real paths hold spaces, and more than ASCII."""
    return tmp_path / "my données 画像"


@pytest.fixture
def real_data():
    return Path(os.environ["SEGBENCH_TEST_DATA"])


@pytest.fixture
def inspect(tmp_path):
    """Load data, and return it with its problems."""
    return lambda data, **options: load_dataset(
        DataOptions(data=data, **options), tmp_path / "state"
    )


@pytest.fixture
def load(inspect):
    """Load data that should have no errors."""

    def load(data, **options):
        dataset, problems = inspect(data, **options)
        assert not problems.errors
        return dataset

    return load


@pytest.fixture(scope="session")
def study(tmp_path_factory, _own_home):
    """One tuned study, started with `mlflow run` from another folder and with relative paths."""
    folder = tmp_path_factory.mktemp("study")
    write_folder(folder / "my data", 14, lambda labels, _: np.where(labels == 3, 255, labels * 2))
    save(folder / "my data/classes.json", json.dumps({"<b>x</b>": 0, "=1+1": 2, "it's $a_b$": 4}))
    save(folder / "study.yaml", "variant: hsv\ntrials: 2\nepochs: 8\nsize: 36x24\nwidth: 8\n")
    settings = (
        "config=study.yaml",
        "data=my data",
        "variant=rgb_lbp",
        "batch_size=2",
        "out=out",
        "workers=1",
    )
    parameters = [part for setting in settings for part in ("-P", setting)]
    done = call("mlflow", "run", CHECKOUT, "--env-manager", "local", *parameters, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return SimpleNamespace(folder=folder, done=done, rows=rows_of(folder / "out/results.csv"))
