"""The cache that all runs share: arrays named by their content, and facts about files."""

import io
import json
import mmap
import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import xxhash

FORMAT_VERSION = 1
"""To be raised with any change to what is read from a file, or stale facts would be recalled."""

_PREAMBLE = 10
"""The bytes of a .npy file before its header, which is one line."""


def digest(*parts: object) -> str:
    """A hash of arrays by their content, and of anything else by its `repr`."""
    hasher = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).data)
            part = (part.shape, part.dtype.str)
        hasher.update(ascii(part).encode())
    return hasher.hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A name to write to. It becomes `path` once it is whole, so no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@lru_cache(maxsize=256)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Of a .npy file. `np.load` parses it each time, which takes longer than reading a crop."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)


def _default_root() -> Path:
    root = os.environ.get("SEGBENCH_CACHE") or platformdirs.user_cache_dir("segbench")
    return Path(root).expanduser().absolute() / f"v{FORMAT_VERSION}"


@dataclass(frozen=True)
class Cache:
    root: Path = field(default_factory=_default_root)

    def __contains__(self, key: str) -> bool:
        return os.path.exists(self._array_path(key))

    def load(self, key: str) -> np.ndarray:
        """A read-only array, mapped into memory: a crop reads only the rows that it needs."""
        with open(self._array_path(key), "rb", buffering=0) as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        start = content.find(b"\n", _PREAMBLE) + 1
        shape, is_fortran, dtype = _parse_header(content[:start])
        return np.ndarray(shape, dtype, content, start, order="F" if is_fortran else "C")

    def save(self, key: str, array: np.ndarray) -> None:
        with atomic(Path(self._array_path(key))) as partial:
            np.save(partial, array)

    def recall(self, keys: Iterable[str]) -> dict[str, Any]:
        """The facts that were remembered under any of these keys."""
        query = "SELECT key, value FROM facts WHERE key IN (SELECT value FROM json_each(?))"
        with self._database() as database:
            rows = database.execute(query, [json.dumps(list(keys))])
            return {key: json.loads(value) for key, value in rows}

    def remember(self, facts: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in facts.items()]
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)

    def _array_path(self, key: str) -> str:
        return f"{self.root}/arrays/{key[:2]}/{key}.npy"

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.root.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.root / "facts.db", timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT)")
            yield database
