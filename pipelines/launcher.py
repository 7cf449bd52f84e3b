"""Living under `mlflow run`, stopping, and saying how to call us again."""

import os
import shlex
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from .. import __path__ as package_path
from ..tracking.store import Store

_STOPPING = (signal.SIGINT, signal.SIGTERM)
_SHELLS = ("bash", "sh", "dash", "cmd.exe")
_SECONDS_TO_STOP = 8


def move_to_the_users_folder() -> None:
    """`mlflow run` starts us in the project, which may be a temporary clone. Paths that the user
    typed mean the folder that they typed them in, which is where the launcher still is."""
    if run_id := os.environ.get("MLFLOW_RUN_ID"):
        with suppress(psutil.Error, OSError):
            for ancestor in psutil.Process().parents():
                if ancestor.environ().get("MLFLOW_RUN_ID") != run_id:
                    if Path("MLproject").exists():
                        os.chdir(ancestor.cwd())
                    return


def stop_when_told() -> None:
    """Make SIGTERM, and the death of `mlflow run`, stop us as Ctrl-C does."""
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    if os.environ.get("MLFLOW_RUN_ID"):  # It passes no signal on.
        ancestors = (each for each in psutil.Process().parents() if each.name() not in _SHELLS)
        if launcher := next(ancestors, None):
            threading.Thread(target=_follow, args=[launcher], daemon=True).start()


def _stop(number: int, frame: object) -> None:
    for each in _STOPPING:  # A second one would cut short the closing of the runs.
        signal.signal(each, lambda *_: None)
    # A server that is away could hold us for minutes. What we leave open, the next study closes.
    deadline = threading.Timer(_SECONDS_TO_STOP, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _follow(launcher: psutil.Process) -> None:
    with suppress(psutil.Error):
        while launcher.is_running() and launcher.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


def serving(module: str) -> list[str]:
    """The command that runs a module's `serve` in a new process, on this very copy of segbench."""
    home = str(Path(package_path[0]).parent)
    program = f"import sys; sys.path.insert(0, {home!r}); from {module} import serve; serve()"
    return [sys.executable, "-P", "-c", program]


def command(program: str, store: Store) -> str:
    """How to type one of this environment's programs so that it finds the study's store."""
    script = Path(sys.executable).with_name(program)
    if not script.exists():
        typed = f"{shlex.quote(sys.executable)} -m {program}"
    elif script.is_relative_to(Path.cwd()):
        typed = shlex.quote(str(script.relative_to(Path.cwd())))
    else:
        typed = program if shutil.which(program) == str(script) else shlex.quote(str(script))
    # Only a file is named: any other kind of address may hold a password.
    if store.database and store.database != Path("mlflow.db").resolve():
        return f"MLFLOW_TRACKING_URI={shlex.quote(store.uri)} {typed}"
    return typed
