"""What a predictor asks of a runtime, and what a runtime asks of a network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

SHAPES_KEPT = 6
"""Enough for three scales of a landscape and of a portrait image."""


class Scorer(Protocol):
    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        """(height, width, channels) to logits. Several threads may call this at once."""


class Threads(NamedTuple):
    """Images that are predicted at once, and the threads that each of them gets."""

    images: int
    each: int


@dataclass(frozen=True)
class Calibration:
    """Training images of one shape, from which int8 takes its ranges. They are made on demand."""

    examples: Sequence[Any]
    channels: Callable[[Any], np.ndarray]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.channels(example)[None] for example in self.examples)


class Convertible(Protocol):
    """A graph from `channels` to `scores`, both (1, height, width, ...) and of any size."""

    def to_onnx(self) -> bytes: ...

    def to_litert(self, calibration: Calibration | None) -> bytes: ...


class Runtime(Scorer, Protocol):
    def __init__(self, path: Path, threads: Threads) -> None: ...

    @staticmethod
    def write(network: Convertible, path: Path, calibration: Calibration, int8: bool) -> None: ...
