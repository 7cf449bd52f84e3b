"""Scores. All but the loss come from one int64 confusion matrix, with the truth down its rows."""

import math
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numba
import numpy as np

_BOUNDARY_SHARE_OF_DIAGONAL = 0.02
_LOGITS_IN_A_PIECE = 2**16


@dataclass
class Scores:
    """Running totals over images. Means are over the classes that the truth holds."""

    confusion: np.ndarray
    summed_loss: float = 0.0
    loss_pixels: int = 0

    @classmethod
    def empty(cls, classes: int) -> "Scores":
        return cls(np.zeros((classes, classes), np.int64))

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Count one image, and return its own confusion matrix."""
        if truth.shape != predicted.shape:
            raise ValueError(f"The truth is {truth.shape}, but the prediction {predicted.shape}.")
        counts = _count_pairs(truth.ravel(), predicted.ravel(), len(self.confusion))
        self.confusion += counts
        return counts

    def add_loss(self, truth: np.ndarray, logits: np.ndarray) -> None:
        """Plain cross-entropy whatever the training loss, so that combinations can be compared."""
        self.summed_loss += _cross_entropy(truth.ravel(), logits.reshape(truth.size, -1))
        self.loss_pixels += int(np.count_nonzero(truth >= 0))

    @property
    def present(self) -> np.ndarray:
        return np.greater(self.confusion.sum(axis=1), 0)

    @property
    def class_accuracy(self) -> np.ndarray:
        return self._hits_over(self.confusion.sum(axis=1))

    @property
    def class_iou(self) -> np.ndarray:
        matrix = self.confusion
        return self._hits_over(matrix.sum(axis=0) + matrix.sum(axis=1) - matrix.diagonal())

    @property
    def class_dice(self) -> np.ndarray:
        return 2 * self._hits_over(self.confusion.sum(axis=0) + self.confusion.sum(axis=1))

    def summary(self) -> dict[str, float]:
        loss = {"loss": self.summed_loss / self.loss_pixels} if self.loss_pixels else {}
        return {
            "miou": _mean(self.class_iou),
            "dice": _mean(self.class_dice),
            "accuracy": float(self.confusion.trace() / max(1, self.confusion.sum())),
            "mean_accuracy": _mean(self.class_accuracy),
            **loss,
        }

    def _hits_over(self, totals: np.ndarray) -> np.ndarray:
        """NaN for a class that the truth lacks."""
        return np.where(self.present, self.confusion.diagonal() / np.maximum(totals, 1), np.nan)


class BoundaryScores:
    """Boundary IoU (Cheng and others, 2021): the IoU of the rims of each class's regions.

    A rim is as wide as 2% of the image's diagonal. Ignored pixels are cut out of both masks.
    """

    def __init__(self, classes: int) -> None:
        # One more class, which is all that lies inside the rims.
        self._rims = Scores.empty(classes + 1)

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> None:
        is_ignored, inside = truth < 0, len(self._rims.confusion) - 1
        rims = [_rims_of(np.where(is_ignored, -1, each), inside) for each in (truth, predicted)]
        self._rims.add(*rims)

    @property
    def class_iou(self) -> np.ndarray:
        return self._rims.class_iou[:-1]

    @property
    def mean_iou(self) -> float:
        return _mean(self.class_iou)


def _rims_of(labels: np.ndarray, inside: int) -> np.ndarray:
    width = max(1, round(_BOUNDARY_SHARE_OF_DIAGONAL * math.hypot(*labels.shape)))
    labels, window = labels.astype(np.int16), np.ones((2 * width + 1,) * 2, np.uint8)
    least = cv2.erode(labels, window, borderType=cv2.BORDER_CONSTANT, borderValue=(-1,))
    return np.where((least == cv2.dilate(labels, window)) & (labels >= 0), inside, labels)


@dataclass(frozen=True)
class Objective:
    """The score that tuning raises: mean IoU or mean Dice, over all classes or over some."""

    measure: Literal["miou", "dice"] = "miou"
    labels: tuple[int, ...] = field(default=())

    def __call__(self, scores: Scores) -> float:
        by_class = scores.class_dice if self.measure == "dice" else scores.class_iou
        return _mean(by_class[list(self.labels)] if self.labels else by_class)


def _mean(by_class: np.ndarray) -> float:
    known = by_class[~np.isnan(by_class)]
    return float(known.mean()) if known.size else 0.0


@numba.njit(cache=True, nogil=True)
def _count_pairs(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    counts = np.zeros((classes, classes), np.int64)
    for pixel in range(len(truth)):
        if truth[pixel] >= 0:
            counts[truth[pixel], predicted[pixel]] += 1
    return counts


@np.errstate(invalid="ignore")  # A diverged network's loss is NaN, which its caller reports.
def _cross_entropy(truth: np.ndarray, logits: np.ndarray) -> float:
    """In pieces that fit the processor's cache, each turned so that NumPy works along pixels."""
    total, length = 0.0, max(1, _LOGITS_IN_A_PIECE // logits.shape[1])
    for start in range(0, len(truth), length):
        labels, gaps = truth[start : start + length], logits[start : start + length].T.copy()
        gaps -= gaps.max(axis=0)
        own = gaps.take(labels.clip(min=0) * np.intp(len(labels)) + np.arange(len(labels)))
        losses = np.log(np.exp(gaps, out=gaps).sum(axis=0)) - own
        total += float(losses.sum(where=labels >= 0, dtype=float))
    return total
