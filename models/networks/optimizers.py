"""Weight updates on TensorFlow's fused kernels, which take one pass where Keras's take ten."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from .layers import Tensor

_MOMENTUM = 0.9
_ADAM_MEMORY = 0.999
_RMSPROP_MEMORY = 0.99
_EPSILON = 1e-8
_DECAY_WORTH_A_PASS = 1e-3

Rule = Callable[[tf.Variable, tf.Variable, tf.Variable, Tensor, Tensor, Tensor], None]
"""Takes a weight, its two slots, its gradient, the learning rate and the step's number."""


def _adam(
    weight: tf.Variable,
    mean: tf.Variable,
    square: tf.Variable,
    gradient: Tensor,
    rate: Tensor,
    step: Tensor,
) -> None:
    tf.raw_ops.ResourceApplyAdam(
        var=weight.handle,
        m=mean.handle,
        v=square.handle,
        beta1_power=_MOMENTUM**step,
        beta2_power=_ADAM_MEMORY**step,
        lr=rate,
        beta1=_MOMENTUM,
        beta2=_ADAM_MEMORY,
        epsilon=_EPSILON,
        grad=gradient,
    )


def _sgd(
    weight: tf.Variable,
    mean: tf.Variable,
    square: tf.Variable,
    gradient: Tensor,
    rate: Tensor,
    step: Tensor,
) -> None:
    tf.raw_ops.ResourceApplyMomentum(
        var=weight.handle, accum=mean.handle, lr=rate, grad=gradient, momentum=_MOMENTUM
    )


def _rmsprop(
    weight: tf.Variable,
    mean: tf.Variable,
    square: tf.Variable,
    gradient: Tensor,
    rate: Tensor,
    step: Tensor,
) -> None:
    tf.raw_ops.ResourceApplyRMSProp(
        var=weight.handle,
        ms=square.handle,
        mom=mean.handle,
        lr=rate,
        rho=_RMSPROP_MEMORY,
        momentum=0.0,
        epsilon=_EPSILON**2,  # This kernel adds it under the square root.
        grad=gradient,
    )


_RULES: dict[str, Rule] = {"adam": _adam, "adamw": _adam, "sgd": _sgd, "rmsprop": _rmsprop}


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
            _RULES[kind](weight, mean, square, gradient, by_part[in_encoder], step)
