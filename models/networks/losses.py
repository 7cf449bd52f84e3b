"""Losses over (pixels, classes) logits. A negative label counts nowhere, and never gives NaN."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import tensorflow as tf

from .layers import Tensor

_POWERS = {"none": 0.0, "cube_root": 1 / 3, "square_root": 1 / 2, "inverse": 1.0}
_FOCUS = 2
_TINY = 1e-12


def class_weights(pixels: np.ndarray, form: str) -> np.ndarray:
    """A power of each class's inverse frequency, scaled so that the mean pixel weighs 1."""
    weights = np.where(pixels > 0, np.maximum(pixels, 1) ** -_POWERS[form], 0)
    return np.asarray(weights * pixels.sum() / (weights @ pixels), np.float32)


class Pixels:
    """A batch, flat, with what several losses need of it."""

    def __init__(self, logits: Tensor, labels: Tensor, weights: Tensor) -> None:
        self.classes = logits.shape[-1]
        self.logits = tf.reshape(tf.cast(logits, tf.float32), (-1, self.classes))
        self.labels = tf.reshape(labels, (-1,))
        self.known_labels = tf.maximum(self.labels, 0)
        self.counted = tf.cast(self.labels >= 0, tf.float32)
        self.weights = tf.gather(weights, self.known_labels) * self.counted

    @cached_property
    def surprise(self) -> Tensor:
        """Minus the log of the true class's probability."""
        return tf.nn.sparse_softmax_cross_entropy_with_logits(self.known_labels, self.logits)

    @cached_property
    def probabilities(self) -> Tensor:
        return tf.nn.softmax(self.logits)

    def weighted_mean(self, values: Tensor) -> Tensor:
        return tf.reduce_sum(values * self.weights) / (tf.reduce_sum(self.weights) + _TINY)

    def sum_by_class(self, values: Tensor) -> Tensor:
        return tf.math.unsorted_segment_sum(values * self.counted, self.known_labels, self.classes)

    def mean_over_present(self, by_class: Tensor) -> Tensor:
        present = tf.sign(self.sum_by_class(self.counted))
        return tf.reduce_sum(by_class * present) / (tf.reduce_sum(present) + _TINY)


def cross_entropy(pixels: Pixels) -> Tensor:
    return pixels.weighted_mean(pixels.surprise)


def focal(pixels: Pixels) -> Tensor:
    """Lin and others, 2017."""
    return pixels.weighted_mean((1 - tf.exp(-pixels.surprise)) ** _FOCUS * pixels.surprise)


def dice(pixels: Pixels) -> Tensor:
    """One less the soft Dice score of the batch (Milletari and others, 2016)."""
    overlap = pixels.sum_by_class(tf.exp(-pixels.surprise))
    predicted = tf.linalg.matvec(pixels.probabilities, pixels.counted, transpose_a=True)
    total = predicted + pixels.sum_by_class(pixels.counted)
    return pixels.mean_over_present(1 - 2 * overlap / (total + _TINY))


def lovasz(pixels: Pixels) -> Tensor:
    """Lovász-softmax (Berman and others, 2018): the convex extension of one less the IoU."""
    truth = tf.transpose(tf.one_hot(pixels.labels, pixels.classes))
    errors = tf.abs(truth - tf.transpose(pixels.probabilities)) * pixels.counted
    # NumPy sorts many times faster than TensorFlow does on a CPU.
    steps = tf.numpy_function(_jaccard_steps, [errors, truth], tf.float32, stateful=False)
    return pixels.mean_over_present(tf.reduce_sum(errors * tf.stop_gradient(steps), axis=1))


def _jaccard_steps(errors: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """What each pixel adds to its class's IoU loss, when pixels go wrong from worst to best."""
    steps = np.zeros_like(errors)
    for label in np.flatnonzero(truth.any(axis=1)):
        order = np.argsort(-errors[label])
        missed = truth[label, order].cumsum(dtype=np.float64)
        wrong = np.arange(1, len(order) + 1)
        steps[label, order] = np.diff(wrong / (missed[-1] + wrong - missed), prepend=0)
    return steps


_TERMS: dict[str, Callable[[Pixels], Tensor]] = {
    "ce": cross_entropy,
    "dice": dice,
    "focal": focal,
    "lovasz": lovasz,
}


def total_loss(loss: str, logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    pixels = Pixels(logits, labels, weights)
    return tf.add_n([_TERMS[term](pixels) for term in loss.split("+")])
