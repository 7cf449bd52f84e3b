"""Weight updates on TensorFlow's fused kernels, which take one pass where Keras's take ten."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from .layers import Tensor

_MOMENTUM = 0.9
_ADAM_MEMORY = 0.999
_RMSPROP_MEMORY = 0.99
_EPSILON = 1e-8
_DECAY_WORTH_A_PASS = 1e-3


class _Update(NamedTuple):
    """The handles of a weight and of its two slots, and what this step has for them."""

    weight: Tensor
    mean: Tensor
    square: Tensor
    gradient: Tensor
    rate: Tensor
    step: Tensor


def _adam(update: _Update) -> None:
    tf.raw_ops.ResourceApplyAdam(
        var=update.weight,
        m=update.mean,
        v=update.square,
        beta1_power=_MOMENTUM**update.step,
        beta2_power=_ADAM_MEMORY**update.step,
        lr=update.rate,
        beta1=_MOMENTUM,
        beta2=_ADAM_MEMORY,
        epsilon=_EPSILON,
        grad=update.gradient,
    )


def _sgd(update: _Update) -> None:
    tf.raw_ops.ResourceApplyMomentum(
        var=update.weight,
        accum=update.mean,
        lr=update.rate,
        grad=update.gradient,
        momentum=_MOMENTUM,
    )


def _rmsprop(update: _Update) -> None:
    tf.raw_ops.ResourceApplyRMSProp(
        var=update.weight,
        ms=update.square,
        mom=update.mean,
        lr=update.rate,
        rho=_RMSPROP_MEMORY,
        momentum=0.0,
        epsilon=_EPSILON**2,  # This kernel adds it under the square root.
        grad=update.gradient,
    )


_RULES = {"adam": _adam, "adamw": _adam, "sgd": _sgd, "rmsprop": _rmsprop}


class Optimizer:
    """Any of the optimizers over one set of weights. Only the kind and L2's presence are traced."""

    def __init__(self, weights: Sequence[tf.Variable], in_encoder: Sequence[bool]) -> None:
        self._weights, self._in_encoder = weights, in_encoder
        self._slots = [[tf.Variable(tf.zeros_like(each)) for _ in range(2)] for each in weights]
        self._kept = np.ones(2, np.float32)

    def reset(self) -> None:
        self._kept[:] = 1
        for slots in self._slots:
            for slot in slots:
                slot.assign(tf.zeros_like(slot))

    @property
    def state(self) -> list[np.ndarray]:
        return [self._kept, *(np.asarray(slot) for slot in chain(*self._slots))]

    def restore(self, state: Sequence[np.ndarray]) -> None:
        self._kept[:] = state[0]
        for slot, values in zip(chain(*self._slots), state[1:], strict=True):
            slot.assign(values)

    def step(
        self,
        kind: str,
        gradients: list[Tensor],
        step: int,
        rates: np.ndarray,
        decay: float,
        l2: float,
    ) -> None:
        """Steps count from 1. `rates` holds the general learning rate, and the encoder's."""
        self._kept *= 1 - rates * decay
        # Decay takes a pass over every weight, so small amounts are saved up.
        if step == 1 or self._kept.min() < 1 - _DECAY_WORTH_A_PASS:
            self._shrink(self._kept.copy())
            self._kept[:] = 1
        self._descend(kind, gradients, np.array([step, l2], np.float32), rates, has_l2=l2 > 0)

    @tf.function(autograph=False)
    def _shrink(self, factors: Tensor) -> None:
        for weight, in_encoder in zip(self._weights, self._in_encoder, strict=True):
            if weight.shape.rank > 1:  # Decaying biases and gains only hurts.
                weight.assign(weight * factors[int(in_encoder)])

    @tf.function(autograph=False)
    def _descend(
        self, kind: str, gradients: list[Tensor], numbers: Tensor, rates: Tensor, has_l2: bool
    ) -> None:
        (step, l2), by_part = tf.unstack(numbers), tf.unstack(rates)
        parts = zip(self._weights, self._slots, gradients, self._in_encoder, strict=True)
        for weight, (mean, square), gradient, in_encoder in parts:
            if has_l2:
                gradient += l2 * weight
            handles = weight.handle, mean.handle, square.handle
            _RULES[kind](_Update(*handles, gradient, by_part[in_encoder], step))
