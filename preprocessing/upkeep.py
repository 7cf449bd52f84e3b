"""The cache's size. Nothing is removed from it while any command is using it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from ..errors import InputError
from .cache import Cache

_LIMIT_VARIABLE = "SEGBENCH_CACHE_GB"
_DEFAULT_GB = 20
_EVICTABLE = ("arrays", "pictures", "tasks")
_USERS = "users"


def cache_limit() -> float:
    """In bytes."""
    text = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_GB
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"{_LIMIT_VARIABLE}={text} should be a number of gigabytes.")


def cache_size() -> int:
    return sum(status.st_size for _, status in _files(Cache().root))


@contextmanager
def cache_in_use() -> Iterator[None]:
    """The last user to leave brings the cache down to its limit, oldest files first."""
    root, limit = Cache().root, cache_limit()
    mark = FileLock(root / _USERS / uuid4().hex, thread_local=False)
    with _gate(root):
        mark.acquire()
    try:
        yield
    finally:
        mark.release()
        with _gate(root):
            if not _is_in_use(root):
                _trim(root, limit)


def clear_cache() -> None:
    root = Cache().root
    with _gate(root):
        if _is_in_use(root):
            raise InputError("A command is using the cache. Clear it when that has ended.")
        shutil.rmtree(root, ignore_errors=True)


def _gate(root: Path) -> FileLock:
    """Held to become a user, and to remove anything."""
    return FileLock(root.with_suffix(".lock"))


def _is_in_use(root: Path) -> bool:
    for mark in (root / _USERS).glob("*"):
        try:
            with FileLock(mark, blocking=False):
                mark.unlink(missing_ok=True)  # Its user is gone.
        except Timeout:
            return True
    return False


def _trim(root: Path, limit: float) -> None:
    files = [file for folder in _EVICTABLE for file in _files(root / folder)]
    excess = sum(status.st_size for _, status in files) - limit
    for path, status in sorted(files, key=lambda file: max(file[1].st_atime, file[1].st_mtime)):
        if excess <= 0:
            return
        os.unlink(path)
        excess -= status.st_size


def _files(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(FileNotFoundError):
                yield (path := os.path.join(folder, name)), os.stat(path)
