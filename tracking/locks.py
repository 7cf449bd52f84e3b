"""Locks between studies. The system frees them when their holder dies, however it dies."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import uuid4

from filelock import FileLock, Timeout
from sqlalchemy import Engine, text

from ..preprocessing.cache import atomic, digest
from .store import Store


class Locks(ABC):
    home: str
    """Names the place where these locks live. Only studies of one home can see each other die."""

    @abstractmethod
    def take(self, name: str) -> bool:
        """Take a lock if nobody holds it, this study included."""

    @abstractmethod
    def release(self, name: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def holding(self, name: str, wait: Callable[[], None]) -> Iterator[None]:
        while not self.take(name):
            wait()
        try:
            yield
        finally:
            self.release(name)

    def is_held(self, name: str) -> bool:
        if was_free := self.take(name):
            self.release(name)
        return not was_free


def open_locks(store: Store, optuna_database: Engine) -> Locks:
    """They live with Optuna's trials, so they reach as many machines as those do."""
    return _AdvisoryLocks(optuna_database) if store.has_postgres else _FileLocks(store)


class _FileLocks(Locks):
    def __init__(self, store: Store) -> None:
        self._folder, home = store.state / "locks", store.state / "home.txt"
        self._held: dict[str, FileLock] = {}
        with store.creating():
            if not home.exists():
                with atomic(home) as partial:
                    partial.write_text(uuid4().hex, encoding="ascii")
        self.home = home.read_text(encoding="ascii")

    def take(self, name: str) -> bool:
        lock = FileLock(self._folder / f"{digest(name)}.lock", blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            return False
        self._held[name] = lock
        return True

    def release(self, name: str) -> None:
        self._held.pop(name).release()

    def close(self) -> None:
        for name in list(self._held):
            self.release(name)


class _AdvisoryLocks(Locks):
    """PostgreSQL's, all on one connection."""

    def __init__(self, database: Engine) -> None:
        self._connection = database.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._turn = threading.Lock()
        self._held: set[str] = set()
        self.home = digest(database.url.host, database.url.port or 5432, database.url.database)

    def take(self, name: str) -> bool:
        with self._turn:
            if name in self._held or not self._call("pg_try_advisory_lock", name):
                return False
            self._held.add(name)
            return True

    def release(self, name: str) -> None:
        with self._turn:
            self._held.remove(name)
            self._call("pg_advisory_unlock", name)

    def close(self) -> None:
        self._connection.invalidate()  # Back in the pool, it would keep its locks.

    def _call(self, function: str, name: str) -> bool:
        query, number = text(f"SELECT {function}(:number)"), int(digest(name)[:15], 16)
        return bool(self._connection.scalar(query, {"number": number}))
