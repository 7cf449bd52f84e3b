"""A training's state on disk, from which it goes on as if it had never stopped."""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from ..errors import refuse_newer_format
from ..preprocessing.cache import atomic

FORMAT_VERSION = 1

_SHARE_OF_THE_TIME = 0.01
_FACTS = "facts"


class State(NamedTuple):
    facts: Mapping[str, Any]
    """Anything that JSON holds."""
    arrays: Mapping[str, np.ndarray]


@dataclass
class Checkpoint:
    """Without a path it keeps nothing."""

    path: Path | None
    _next_save: float = field(default=-math.inf, compare=False)

    def load(self) -> State | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            with np.load(self.path) as file:
                arrays = dict(file)
        except (BadZipFile, EOFError, ValueError):  # Cut short by a loss of power.
            return None
        facts = json.loads(str(arrays.pop(_FACTS)))
        refuse_newer_format(self.path, "checkpoint", facts.pop("version"), FORMAT_VERSION)
        return State(facts, arrays)

    def offer(self, state: Callable[[], State]) -> None:
        """Save the state, unless saving would then take more than a hundredth of the time."""
        if self.path is None or (started := time.monotonic()) < self._next_save:
            return
        facts, arrays = state()
        text = json.dumps({**facts, "version": FORMAT_VERSION})
        with atomic(self.path) as partial:
            np.savez(partial, allow_pickle=False, **{_FACTS: np.array(text), **arrays})
        self._next_save = started + (time.monotonic() - started) / _SHARE_OF_THE_TIME
