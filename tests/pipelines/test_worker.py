"""Real processes that crash, are stopped, or run out of disk."""

import resource
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from commands import CHECKOUT, FOREST, call, environment, flags, rows_of, runs_of
from scenes import write_folder
from servers import kill_tree, wait_until

pytestmark = pytest.mark.slow

ENDLESS = FOREST | {"trees": 1000, "stages": 4, "tree_samples": 20_000, "cell_size": 1}


def heed_ctrl_c():
    """A shell makes its background jobs ignore SIGINT, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start(root):
    """Starts a study, and gives its process once it is training."""
    write_folder(root)
    processes = []

    def start(through="segbench", until="combination(s)", **settings):
        arguments = ["run", *map(str, flags(data=root, **settings))]
        if through == "mlflow":
            pairs = (f"-P{name}={value}" for name, value in (settings | {"data": root}).items())
            arguments = ["run", CHECKOUT, "--env-manager", "local", *pairs]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command, unbuffered = [sys.executable, "-m", through, *arguments], {"PYTHONUNBUFFERED": "1"}
        processes.append(
            psutil.Popen(command, preexec_fn=heed_ctrl_c, env=environment() | unbuffered, **output)
        )
        assert any(until in line for line in processes[-1].stdout)
        return processes[-1]

    yield start
    for process in processes:
        kill_tree(process)


def checkpoints():
    return list(Path(".segbench").glob("*/checkpoints/*/[!.]*.npz"))


def statuses(level=None):
    return [run.info.status for run in runs_of(".", level)]


def test_a_crashed_worker_costs_one_trial(start):
    process = start(trials=2, minutes=0.05, **ENDLESS)
    wait_until(checkpoints)
    [worker] = process.children()
    worker.kill()
    output, _ = process.communicate()
    assert process.returncode == 0, output
    assert statuses("trial") == ["FAILED", "FINISHED"]


@pytest.mark.parametrize(
    ("through", "number"),
    [("segbench", signal.SIGINT), ("mlflow", signal.SIGINT), ("mlflow", signal.SIGTERM)],
)
def test_an_interruption_closes_every_run_and_leaves_no_child(start, through, number):
    process = start(through, trials=2, minutes=10, **ENDLESS)
    wait_until(checkpoints)
    children = process.children(recursive=True)
    process.send_signal(number)
    output, _ = process.communicate()
    assert process.returncode != 0
    assert "Traceback" not in output
    assert "The same command will continue" in output
    wait_until(lambda: not any(map(is_alive, children)), seconds=20)
    assert "RUNNING" not in statuses()
    assert statuses("trial") == ["KILLED"]
    assert not list(Path(".segbench").glob("*/scratch/*"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_after_a_kill_the_command_goes_on_and_a_second_copy_adds_nothing(start):
    settings = ENDLESS | {"trials": 0, "minutes": 0.1, "out": "out"}
    killed = start("mlflow", **settings)
    wait_until(checkpoints)
    kill_tree(killed)
    assert statuses() == ["RUNNING"] * 3
    first = start("mlflow", until="going on from its checkpoint", **settings)
    children = first.children(recursive=True)
    for child in children:
        child.suspend()
    second = start("mlflow", until="Waiting for another study", **settings)
    for child in children:
        child.resume()
    assert "kept 0 trial(s) and 1 final" in second.communicate()[0]
    assert (first.wait(), second.returncode) == (0, 0)
    assert (statuses("study"), statuses("final")) == (
        ["KILLED", "FINISHED", "FINISHED"],
        ["FINISHED"],
    )
    studies = [run.info.run_id for run in runs_of(".", "study")]
    assert [run.data.tags["mlflow.parentRunId"] for run in runs_of(".", "combination")] == studies[
        1:
    ]
    assert float(rows_of("out/results.csv")[0]["val_miou"]) > 0.5


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_file_that_cannot_be_written_stops_the_study_and_fails_no_trial(start, root):
    settings = ENDLESS | {"trials": 1, "minutes": 0.03}
    process = start(**settings)
    [worker] = wait_until(process.children)
    worker.rlimit(resource.RLIMIT_FSIZE, (100, 100))
    output, _ = process.communicate()
    assert process.returncode == 1
    assert "run the same command again" in output
    assert "Traceback" not in output
    done = call("segbench", "run", *flags(data=root, **settings))
    assert done.returncode == 0, done.stderr
    assert Counter(statuses()) == {"FAILED": 1, "FINISHED": 4}
