"""How many images share the cores and the memory."""

import threading
from contextlib import AbstractContextManager, nullcontext

from ...preprocessing.options import Size
from ..predictor import allowed_threads

_MOST_AT_ONCE = 8
_LARGE_PIXELS = 25_000_000
_LARGE_IMAGE = threading.Lock()


def images_at_once(waiting: int = _MOST_AT_ONCE) -> int:
    """A core that has an image to itself never waits for another core."""
    return min(waiting, allowed_threads(), _MOST_AT_ONCE)


def room_for(size: Size) -> AbstractContextManager[object]:
    """Only one large image is in memory at a time."""
    return _LARGE_IMAGE if size.area > _LARGE_PIXELS else nullcontext()
