"""A long-lived process that runs tasks, and the coordinator's handle on it.

It is a plain subprocess, because `multiprocessing` would run the user's own script again, and
would let TensorFlow write to the terminal.
"""

import errno
import os
import pickle
import platform
import queue
import signal
import sqlite3
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from ...errors import InputError
from ...models import MODELS
from ...models.interface import Check, DivergedError
from ...tracking.method import machine
from ..launcher import serving
from ..tasks import Task
from .shares import Share
from .worker import PrunedError, Reply, TaskError, Worker


class Process(Worker):
    """Starts at once, to import its models while the caller does other work, and after a crash."""

    def __init__(self, models: Iterable[str], share: Share, log: Path) -> None:
        self.machine, self.hardware = platform.node(), machine()
        self._models, self._share, self._log, self._stopped = list(models), share, log, False
        self._process = self._start()

    def begin(self, task: Task[Any]) -> Reply:
        if self._process.poll() is not None and not self._stopped:
            self._process = self._start()
        return self._exchange(task)

    def answer(self, keep_going: bool) -> Reply:
        return self._exchange(keep_going)

    def stop(self) -> None:
        self._stopped = True
        self._process.kill()
        self._process.wait()

    def _exchange(self, message: object) -> Reply:
        assert self._process.stdin and self._process.stdout
        try:
            _send(message, self._process.stdin)
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            return "error", self._death()

    def _death(self) -> BaseException:
        code = self._process.wait()
        if self._stopped:
            return KeyboardInterrupt()
        hint = " Memory may have run out: lower `size` or `batch_size`." if code == -9 else ""
        return TaskError(f"The training process died with code {code}.{hint} See {self._log}.")

    def _start(self) -> subprocess.Popen[bytes]:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                [*serving(__name__), *self._models],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | self._share.environment,
            )
        if self._share.processors:
            os.sched_setaffinity(process.pid, self._share.processors)
        return process


def serve() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # These are the coordinator's to handle.
        signal.signal(number, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints goes to the log.
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[inbox], daemon=True).start()

    def on_check(check: Check) -> None:
        _send(("check", check), replies)
        if not inbox.get():
            raise PrunedError

    for name in sys.argv[1:]:
        MODELS[name].load()
    while True:
        try:
            reply = "done", inbox.get().run(on_check)
        except (PrunedError, DivergedError) as error:
            reply = "error", type(error)(*error.args)
        except InputError as error:
            reply = "error", InputError(str(error))
        except Exception as error:
            reply = "error", _portable(error)
        _send(reply, replies)


def _portable(error: Exception) -> Exception:
    """An error that the coordinator can unpickle, and that tells it whether to go on."""
    is_about_files = isinstance(error, OSError | sqlite3.OperationalError)
    if is_about_files and getattr(error, "errno", None) != errno.ENOMEM:
        return OSError(str(error))  # A full disk would fail every task that follows.
    traceback.print_exception(error)
    return TaskError(f"{type(error).__name__}: {str(error).strip()[-500:]}")


def _listen(inbox: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # The coordinator is gone, so nobody wants the result.


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
