"""Workers that the coordinator's threads borrow, one task at a time."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from ...models.interface import DivergedError
from .worker import MachineLostError, PrunedError, TaskError, Worker

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Hire = Callable[[], Worker]
"""Starts a worker. On a cluster, it waits until a machine has room."""

_MOST_LOSSES = 3


class Pool:
    def __init__(self, hires: Sequence[Hire]) -> None:
        self.size = len(hires)
        self._change, self._owner = threading.Condition(), threading.current_thread()
        self._hires: dict[Worker, Hire] = {}
        self._idle: dict[Worker, object] = {}
        """With the name of what each one last worked on."""
        self._ending: BaseException | None = None
        for hire in hires:
            self._recruit(hire)

    def using(self, work: Callable[[Worker], Outcome], name: object = None) -> Outcome:
        """Do some work on the worker that last did work of this name, and has its graph traced.

        If that one is busy, on any other; and if its machine is lost, once more on another.
        """
        for _ in range(_MOST_LOSSES):
            try:
                with self._borrowed(name) as worker:
                    return work(worker)
            except MachineLostError:
                continue
        raise TaskError(f"It lost its machine {_MOST_LOSSES} times. Memory may have run out.")

    def for_each(self, work: Callable[[Item], None], items: Iterable[Item], at_once: int) -> None:
        """Take the items in order, each when a thread is free. An error closes the pool."""
        turn, remaining = threading.Lock(), iter(items)

        def drain() -> None:
            try:
                while not self._ending:
                    with turn:
                        taken = list(islice(remaining, 1))
                    if not taken:
                        return
                    work(taken[0])
            except BaseException as error:
                self.close(error)

        with ThreadPoolExecutor(at_once) as threads:
            try:
                wait([threads.submit(drain) for _ in range(at_once)])
            except BaseException as error:
                self.close(error)
        self.pause(0)

    def pause(self, seconds: float) -> None:
        """Sleep, unless the pool is closed. Then its owner gets the reason, and others stop."""
        with self._change:
            self._change.wait_for(lambda: self._ending, seconds)
        if self._ending and threading.current_thread() is self._owner:
            raise self._ending
        if self._ending:
            raise KeyboardInterrupt

    def close(self, reason: BaseException | None = None) -> None:
        with self._change:
            self._ending = self._ending or reason or KeyboardInterrupt()
            workers = list(self._hires)
            self._hires.clear()
            self._change.notify_all()
        for worker in workers:
            worker.stop()

    @contextmanager
    def _borrowed(self, name: object) -> Iterator[Worker]:
        with self._change:
            self._change.wait_for(lambda: self._idle or self._ending)
            self.pause(0)
            worker = max(self._idle, key=lambda each: self._idle[each] == name)
            del self._idle[worker]
            self._count_neighbours(worker)
        try:
            yield worker
        except MachineLostError:
            self._replace(worker)
            raise
        except (TaskError, PrunedError, DivergedError):
            self._take_back(worker, name)
            raise
        self._take_back(worker, name)

    def _count_neighbours(self, worker: Worker) -> None:
        worker.beside = 0
        busy = [each for each in self._hires.keys() - self._idle if each.machine == worker.machine]
        for each in busy:
            each.beside = max(each.beside, len(busy) - 1)

    def _take_back(self, worker: Worker, name: object) -> None:
        with self._change:
            self._idle[worker] = name
            self._change.notify_all()

    def _replace(self, worker: Worker) -> None:
        with self._change:
            if hire := self._hires.pop(worker, None):
                self._recruit(hire)
        worker.stop()

    def _recruit(self, hire: Hire) -> None:
        def wait_for_one() -> None:
            try:
                worker = hire()
            except BaseException as error:
                self.close(error)
                return
            with self._change:
                self._hires[worker] = hire
            self._take_back(worker, None)
            if self._ending:
                self.close()

        threading.Thread(target=wait_for_one, daemon=True).start()
