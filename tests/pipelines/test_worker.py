import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from commands import flags, runs_of
from scenes import write_folder

pytestmark = pytest.mark.slow


def heed_ctrl_c():
    """A shell makes its background jobs ignore SIGINT, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def training(root):
    """A study whose first of two trials has reported a check, and its worker."""
    write_folder(root)
    settings = flags(
        data=root, variant="rgb", model="unet", depth=1, width=4, trials=2, minutes=0.05
    )
    command = [sys.executable, "-m", "segbench", "run", *map(str, settings)]
    process = psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=heed_ctrl_c
    )
    next(line for line in process.stdout if "combination(s)" in line)
    while not any(run.data.metrics for run in runs_of(".", "trial")):
        assert process.poll() is None
        time.sleep(0.1)
    [worker] = process.children()
    yield process, worker
    if process.poll() is None:
        process.kill()


def test_a_crashed_worker_costs_one_trial(training):
    process, worker = training
    worker.kill()
    output, _ = process.communicate()
    assert process.returncode == 0, output
    assert [run.info.status for run in runs_of(".", "trial")] == ["FAILED", "FINISHED"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_closes_every_run_and_leaves_no_child(training, number):
    process, worker = training
    process.send_signal(number)
    output, _ = process.communicate()
    assert process.returncode != 0
    assert "Traceback" not in output
    assert {run.info.status for run in runs_of(".")} == {"KILLED"}
    assert not worker.is_running()
    assert not list(Path(".segbench").rglob("tmp*"))
