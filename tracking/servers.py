"""The MLflow UI and the Optuna dashboard, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from ..errors import InputError, SegbenchError
from .runs import connect, latest_combinations
from .store import (
    DASHBOARD_PORT,
    MLFLOW_PORT,
    NO_STUDY,
    OPTUNA_VARIABLE,
    Store,
    comparison_page,
    runs_page,
)
from .tuning import open_storage

_HOST = "127.0.0.1"
_SECONDS_TO_START = 120
_DASHBOARD = (
    "import os, sys, optuna_dashboard as dashboard; "
    f"dashboard.run_server(os.environ['{OPTUNA_VARIABLE}'], '{_HOST}', int(sys.argv[1]))"
)


@contextmanager
def serving(store: Store) -> Iterator[dict[str, str]]:
    """Both servers, for as long as the block lasts. Gives a link to each by its name."""
    study = None if store.is_missing else latest_combinations(connect(store))
    if study is None:
        raise InputError(NO_STUDY)
    open_storage(store)
    mlflow_port, dashboard_port = _free_port(MLFLOW_PORT), _free_port(DASHBOARD_PORT)
    commands = {dashboard_port: ["-c", _DASHBOARD, str(dashboard_port)]}
    links = {"Optuna dashboard": f"http://{_HOST}:{dashboard_port}/dashboard/"}
    if store.is_local:
        server = ["-m", "mlflow", "server", "--workers", "1", "--host", _HOST]
        commands[mlflow_port] = [*server, "--port", str(mlflow_port)]
        links = {
            "Latest study, side by side": comparison_page(*study, port=mlflow_port),
            "All runs": runs_page(study[0], port=mlflow_port),
        } | links
    with ExitStack() as stack:
        log = store.state / "servers.log"
        log.write_bytes(b"")
        started = {
            port: stack.enter_context(_running(each, store, log)) for port, each in commands.items()
        }
        for port, process in started.items():
            _wait_for(port, process, log)
        yield links


@contextmanager
def _running(arguments: Sequence[str], store: Store, log: Path) -> Iterator[psutil.Popen]:
    # Addresses stay out of the command line, where others could read a password in them. MLflow's
    # job runners would cost 2 GB and 20 seconds, and have no work here.
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": store.uri,
        OPTUNA_VARIABLE: store.optuna_uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with log.open("ab") as output:
        process = psutil.Popen(
            [sys.executable, "-P", *arguments],
            env=environment,
            cwd=store.state,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    member.terminate()
        process.wait()


def _free_port(wanted: int) -> int:
    return next(port for port in range(wanted, 2**16) if not _answers(port))


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _wait_for(port: int, process: psutil.Popen, log: Path) -> None:
    deadline = time.monotonic() + _SECONDS_TO_START
    while not _answers(port):
        if process.poll() is not None or time.monotonic() > deadline:
            raise SegbenchError(f"The server for port {port} did not start. See {log}.")
        time.sleep(0.1)
