"""What a study says when its disk or a server fails it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import SegbenchError
from ...preprocessing.cache import Cache
from ...tracking.store import Store, without_secrets

# By their packages, so that none has to be imported before it is needed.
_STORES = ("mlflow", "optuna", "psycopg", "requests", "sqlalchemy", "sqlite3")
_BYTES_LEFT_ON_A_FULL_DISK = 200e6
_ADVICE = "and run the same command again. Finished work is kept."


@contextmanager
def explained(store: Store) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        package = type(error).__module__.partition(".")[0]
        if not isinstance(error, OSError) and package not in _STORES:
            raise
        cause = without_secrets(str(error)).partition("\n")[0][:300]
        if full := _full_disk(store):
            message = f"The disk of {full} is full ({cause}). Free some space, {_ADVICE}"
        else:
            what = "The tracking store" if package in _STORES else "A file"
            message = f"{what} cannot be used: {cause}. Mend that, {_ADVICE}"
        raise SegbenchError(message) from None


def _full_disk(store: Store) -> Path | None:
    """What could not be written has been removed by now, so a little room proves nothing."""
    for folder in (store.state, Cache().root, Path(tempfile.gettempdir())):
        existing = next(filter(Path.exists, (folder, *folder.parents)))
        if shutil.disk_usage(existing).free < _BYTES_LEFT_ON_A_FULL_DISK:
            return existing
    return None
