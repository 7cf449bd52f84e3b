"""What a study asks of any model, and what a model may ask of its data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from ..preprocessing.variants import Family
from .checkpoint import Checkpoint
from .metrics import Objective
from .options import ModelOptions

Batch = tuple[np.ndarray, np.ndarray]
"""Float32 channels, last, and int32 labels. A negative label is ignored."""


class TrainingData(Protocol):
    """Train and val. No model is ever handed test."""

    class_pixels: np.ndarray
    families: list[Family]
    steps_per_epoch: int
    val_count: int

    def batches(self, start: int = 0) -> Iterator[Batch]:
        """Augmented training batches, all of one shape, from this one on and without end."""

    def train_images(self) -> Iterator[tuple[int, Callable[[], Batch]]]:
        """Whole images, each as a number and a function that loads it. A mirrored copy has its
        original's number. However few of the first are taken, they are a fair sample."""

    def val_images(self, most_pixels: float) -> Iterator[Batch]:
        """Whole val images: all, or an evenly spaced sample of about this many pixels."""

    def pixel_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Training pixels as (pixels, channels), and the colours of the same as (pixels, 3)."""


@dataclass(frozen=True)
class Check:
    """A look at val during a training. Equal numbers mean equal shares of the budget."""

    number: int
    progress: float
    objective: float
    curves: dict[str, float]


@dataclass(frozen=True)
class Training:
    data: TrainingData
    options: ModelOptions
    objective: Objective
    seed: int
    on_check: Callable[[Check], None] = lambda check: None
    """May raise to end the training, as pruning does."""
    checkpoint: Checkpoint = field(default_factory=lambda: Checkpoint(None))
    is_rehearsal: bool = False
    """Train for a few seconds only, and return the seconds that the whole training would take."""


class DivergedError(Exception):
    """The loss stopped being a finite number."""


class Model(Protocol):
    @classmethod
    def fit(cls, training: Training) -> tuple[Self, float]:
        """A trained model, and the seconds that training it took."""

    @classmethod
    def load(cls, folder: Path) -> Self: ...

    def save(self, folder: Path) -> None: ...

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        """(height, width, channels) to float32 logits of shape (height, width, classes)."""

    @property
    def parameters(self) -> int: ...
