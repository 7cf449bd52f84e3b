"""A long-lived process that runs tasks, and the coordinator's handle on it.

It is a plain subprocess, because `multiprocessing` would run the user's own script again, and
would let TensorFlow write to the terminal.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any, TypeVar

from ..errors import InputError, SegbenchError
from ..models import MODELS
from ..models.interface import Check, DivergedError
from .tasks import Task

Outcome = TypeVar("Outcome")

_THREAD_VARIABLES = (
    "TF_NUM_INTRAOP_THREADS",
    "OMP_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "NUMBA_NUM_THREADS",
)


class PrunedError(Exception):
    """The coordinator ended a training at a check."""


class TaskError(SegbenchError):
    """A task raised an error that nobody expected, or its process died."""


class Worker:
    """Starts at once, to import its models while the caller does other work, and after a crash."""

    def __init__(self, models: Iterable[str], threads: int, log: Path) -> None:
        self.threads = threads
        self._models, self._log, self._stopped = list(models), log, False
        self._process = self._start()

    def run(self, task: Task[Outcome], keep_going: Callable[[Check], bool]) -> Outcome:
        if self._process.poll() is not None and not self._stopped:
            self._process = self._start()
        assert self._process.stdin and self._process.stdout
        message: object = task
        while True:
            try:
                _send(message, self._process.stdin)
                kind, content = pickle.load(self._process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise self._death() from None
            if kind == "error":
                raise content
            if kind == "done":
                outcome: Outcome = content
                return outcome
            try:
                message = keep_going(content)
            except BaseException:
                self._kill()  # It would wait for its answer for ever.
                raise

    def stop(self) -> None:
        """A task under way ends with KeyboardInterrupt, in the thread that waits for it."""
        self._stopped = True
        self._kill()

    def _kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _death(self) -> BaseException:
        code = self._process.wait()
        if self._stopped:
            return KeyboardInterrupt()
        hint = " Memory may have run out: lower `size` or `batch_size`." if code == -9 else ""
        return TaskError(f"The training process died with code {code}.{hint} See {self._log}.")

    def _start(self) -> subprocess.Popen[bytes]:
        package = sys.modules[__name__.partition(".")[0]]
        home = str(Path(package.__path__[0]).parent)
        program = f"import sys; sys.path.insert(0, {home!r}); from {__name__} import serve; serve()"
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        # NumPy's idle threads would spin on the cores that TensorFlow needs.
        environment |= {"KERAS_BACKEND": "tensorflow", "OPENBLAS_NUM_THREADS": "1"}
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-c", program, *self._models],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
            )


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the coordinator's to handle.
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
            traceback.print_exc()
            reply = "error", TaskError(f"{type(error).__name__}: {str(error).strip()[-500:]}")
        _send(reply, replies)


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
