"""The files that a study needs only while it is unfinished."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...tracking.locks import Locks

_SECONDS_KEPT = 30 * 24 * 3600


@dataclass(frozen=True)
class Checkpoints:
    """One folder for each training key. Only the holder of that key's lock touches it."""

    root: Path

    def path(self, key: str, run_id: str) -> Path:
        return self.root / key / f"{run_id}.npz"

    def remove(self, key: str) -> None:
        shutil.rmtree(self.root / key, ignore_errors=True)

    def remove_forgotten(self, locks: Locks) -> None:
        """Those of studies that nobody has continued for a month."""
        for folder in self.root.glob("*"):
            if locks.take(folder.name):
                if folder.exists() and time.time() - folder.stat().st_mtime > _SECONDS_KEPT:
                    self.remove(folder.name)
                locks.release(folder.name)


@contextmanager
def scratch_folder(root: Path, owner: str, locks: Locks) -> Iterator[Path]:
    """For models on their way to the store. What a killed study left there is removed first."""
    for folder in root.glob("*"):
        if not locks.is_held(folder.name):
            shutil.rmtree(folder, ignore_errors=True)
    (root / owner).mkdir(parents=True)
    try:
        yield root / owner
    finally:
        shutil.rmtree(root / owner, ignore_errors=True)
