"""What sizes a user's network takes and gives, found by trying it."""

import math
from typing import NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf

from ...errors import InputError

# No kernel has this many rows, nor this ratio of sides, so they mark the feature maps of a graph.
_BATCH, _ASPECT = 97, 5
_SIDE = 768
"""Pooling by 2, 3, 4 or 8 divides it, many times over."""
_LEAST_TRIED_SIDE = 32


class Geometry(NamedTuple):
    multiple: int
    """Sides that this divides pass through all of its pooling with nothing left over."""
    stride: int
    """How many pixels one cell of its output spans."""

    @classmethod
    def of(cls, body: keras.Model, classes: int | None) -> Self:
        """Raises `InputError` unless it gives a map of features, or of these classes' logits."""
        multiple = _multiple(body)
        side = multiple * math.ceil(_LEAST_TRIED_SIDE / multiple)
        noise = np.random.default_rng(0).random((1, side, 2 * side, body.input_shape[-1]))
        output = np.asarray(body(noise.astype(np.float32), training=False), np.float32)
        strides = {(1, side // 2**power, 2 * side // 2**power): 2**power for power in range(9)}
        stride = strides.get(output.shape[:-1])
        if not stride or side % stride:
            raise InputError(
                f"gives the shape {output.shape} for an input of {noise.shape}. Give (batch, "
                "height, width, channels), at the input's size or at a half, a quarter and so on. "
                'Convolutions need padding="same" for that.'
            )
        _check_values(output, classes)
        return cls(math.lcm(multiple, stride), stride)


def _multiple(body: keras.Model) -> int:
    """From a traced graph, which also shows the maps inside nested models and custom layers."""
    spec = tf.TensorSpec((_BATCH, _SIDE, _ASPECT * _SIDE, body.input_shape[-1]))
    trace = tf.function(lambda batch: body(batch, training=True), autograph=False)
    try:
        graph = trace.get_concrete_function(spec).graph
    except ValueError as error:
        if "is incompatible with the layer" not in str(error):
            raise
        raise InputError(
            "takes images of one size only. Give its model the input shape (None, None, channels)."
        ) from error
    shapes = [each.shape for step in graph.get_operations() for each in step.outputs]
    maps = [shape for shape in shapes if shape.rank == 4 and shape[0] == _BATCH and shape[1]]
    heights = {shape[1] for shape in maps if shape[2] == _ASPECT * shape[1]}
    return math.lcm(*(_SIDE // height for height in heights if not _SIDE % height))


def _check_values(output: np.ndarray, classes: int | None) -> None:
    if classes and output.shape[-1] != classes:
        raise InputError(
            f"gives {output.shape[-1]} channel(s), and the data has {classes} classes. End it with "
            "Conv2D(classes, 1), or leave out the argument `classes` to give features."
        )
    if not np.isfinite(output).all():
        raise InputError("gives NaN or infinity before any training. Check what it divides by.")
    is_softmax = np.allclose(output.sum(axis=-1), 1, atol=0.02)
    is_sigmoid = classes and output.mean() > 0.25
    if output.min() >= 0 and output.max() <= 1 and (is_softmax or is_sigmoid):
        raise InputError(
            "gives probabilities, and the losses take logits. Remove its last softmax or sigmoid."
        )
