"""A model's scores on a split, in total and image by image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..models.decision import best_labels
from ..models.metrics import Scores
from ..preprocessing.feed import Feed
from ..preprocessing.survey import Example
from ..tracking.pictures import load_arrays
from ..tracking.results import COUNTS_VERSION


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    images: list[str]
    groups: list[str]
    counts: np.ndarray
    """Each image's confusion matrix, as rows of: image, true class, predicted class, pixels."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """What `save` wrote. Its scores lack the loss."""
        stored = load_arrays(path, COUNTS_VERSION)
        scores, counts = Scores.empty(len(stored["classes"])), stored["counts"]
        np.add.at(scores.confusion, (counts[:, 1], counts[:, 2]), counts[:, 3])
        return cls(scores, stored["images"].tolist(), stored["groups"].tolist(), counts)

    @property
    def wrong_shares(self) -> np.ndarray:
        """The share of each image's scored pixels that are wrong."""
        image, true, predicted, pixels = self.counts.T
        wrong = np.bincount(image, pixels * (true != predicted), len(self.images))
        return np.asarray(wrong / np.maximum(np.bincount(image, pixels, len(self.images)), 1))

    def save(self, path: Path, classes: Sequence[str]) -> None:
        np.savez_compressed(
            path,
            version=COUNTS_VERSION,
            classes=classes,
            images=self.images,
            groups=self.groups,
            counts=self.counts,
        )


def evaluate(
    score: Callable[[Example, np.ndarray], np.ndarray],
    feed: Feed,
    examples: Sequence[Example],
    final: bool,
) -> Evaluation:
    """`score` gives the logits of an example and its channels.

    A final score is taken at the labels' own size. The loss is always at the working size.
    """
    scores, rows = Scores.empty(len(feed.class_pixels)), []
    for index, (channels, labels, truth) in enumerate(feed.scored(examples, final)):
        logits = score(examples[index], channels)
        scores.add_loss(labels, logits)
        counts = scores.add(truth, best_labels(logits, *truth.shape))
        true, predicted = counts.nonzero()
        rows.append(
            np.column_stack([np.full_like(true, index), true, predicted, counts[true, predicted]])
        )
    names = [each.sample.name for each in examples]
    groups = [each.sample.group or each.sample.name for each in examples]
    return Evaluation(scores, names, groups, np.concatenate(rows))
