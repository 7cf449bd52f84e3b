"""Masks against the truth, at its own size. A model and another tool meet the same rules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...models.metrics import BoundaryScores, Scores
from ...preprocessing.parallel import map_ahead
from ...preprocessing.survey import Example
from ..deployment import Tiles
from ..predictor import Predictor
from .labelled import Labelled
from .sharing import images_at_once, room_for

Labeller = Callable[[Example], np.ndarray]


def labeller_of(predictor: Predictor, tiles: Tiles = "auto") -> Labeller:
    """From the file, by the very path that `predict` takes."""
    labels = np.zeros(int(predictor.ids.max()) + 1, np.int32)
    labels[predictor.ids] = np.arange(len(predictor.ids))

    def label(example: Example) -> np.ndarray:
        try:
            pixels = predictor.pixels(example.sample.image.read())
            return labels[predictor.segment(pixels, tiles).ids]
        except InputError as error:
            raise InputError(f"{example.sample.image} {error}") from None

    return label


def labelled_by(
    labellers: Sequence[Labeller], data: Labelled, matched: np.ndarray
) -> Iterator[list[np.ndarray]]:
    """For each image: its truth under the matched classes, then what each labeller makes of it."""

    def label(example: Example) -> list[np.ndarray]:
        with room_for(example.size):
            return [matched[data.truth(example)], *(each(example) for each in labellers)]

    return map_ahead(label, data.examples, images_at_once())


@dataclass
class Tally:
    """It has one class more than it has names, for pixels that were given none."""

    names: Sequence[str]

    def __post_init__(self) -> None:
        self._scores = Scores.empty(len(self.names) + 1)
        self._boundaries = BoundaryScores(len(self.names) + 1)

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> None:
        self._scores.add(truth, predicted)
        self._boundaries.add(truth, predicted)

    def metrics(self) -> dict[str, Any]:
        scores = self._scores
        by_class = {
            "iou": scores.class_iou,
            "dice": scores.class_dice,
            "accuracy": scores.class_accuracy,
            "boundary_iou": self._boundaries.class_iou,
            "pixels": scores.confusion.sum(axis=1),
        }
        classes = {
            name: {measure: values[label].item() for measure, values in by_class.items()}
            for label, name in enumerate(self.names)
            if scores.present[label]
        }
        return scores.summary() | {
            "boundary_iou": self._boundaries.mean_iou,
            "classes": classes,
            "absent": [name for name in self.names if name not in classes],
            "confusion": {
                "classes": [*self.names, None],
                "pixels": scores.confusion[:-1].tolist(),
            },
        }
