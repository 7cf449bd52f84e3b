"""The few layers that Keras lacks. None is registered globally: networks are rebuilt from code.

They import TensorFlow only where they call it, so that they can be checked under other backends.
"""

import math
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.lib.stride_tricks import sliding_window_view

Tensor = Any

BATCH_NORM_MOMENTUM = 0.9


class Standardize(keras.layers.Layer):
    """Gives each input channel the mean 0 and the deviation 1 that it had in training."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.mean = self.add_weight(shape[-1:], "zeros", trainable=False)
        self.deviation = self.add_weight(shape[-1:], "ones", trainable=False)

    def call(self, image: Tensor) -> Tensor:
        return (image - self.mean) / self.deviation


class Conv(keras.layers.Conv2D):
    """Trains a wide layer on a small map as one matrix product.

    oneDNN copies a kernel into its own layout and back at every call. Where a batch has fewer
    cells than the layer has filters, that takes several times as long as the arithmetic.
    """

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        size, stride, dilation = self.kernel_size[0], self.strides[0], self.dilation_rate[0]
        shape = inputs.shape[:3]
        if size == 1 or None in shape or math.prod(shape) > 1.5 * self.filters * stride**2:
            return super().convolution_op(inputs, kernel)
        reach = dilation * (size - 1)
        if self.padding == "same":
            inputs = ops.pad(inputs, [(0, 0), *[(reach // 2, reach - reach // 2)] * 2, (0, 0)])
        cells = np.arange(math.prod(inputs.shape[:3])).reshape(inputs.shape[:3])
        windows = sliding_window_view(cells, (reach + 1, reach + 1), axis=(1, 2))
        taps = windows[:, ::stride, ::stride, ::dilation, ::dilation]
        patches = ops.take(ops.reshape(inputs, (cells.size, -1)), taps.ravel(), axis=0)
        matrix = ops.reshape(kernel, (-1, self.filters))
        product = ops.matmul(ops.reshape(patches, (-1, matrix.shape[0])), matrix)
        return ops.reshape(product, (*taps.shape[:3], self.filters))


class Depthwise(keras.layers.DepthwiseConv2D):
    """A depthwise convolution that stays on oneDNN's quick gradients.

    Those need float32, an input that is already padded, and a kernel of at most 3x3. So the
    gradient of a 5x5 kernel is put together from four overlapping corners.
    """

    def __init__(self, *shape: Any, **arguments: Any) -> None:
        super().__init__(*shape, dtype="float32", **arguments)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        is_slow = training and self.kernel_size == (5, 5) and self.dilation_rate == (1, 1)
        if not is_slow or keras.backend.backend() != "tensorflow":
            return super().call(inputs)
        import tensorflow as tf

        strides = (1, *self.strides, 1)

        @tf.custom_gradient
        def convolve(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, Any]:
            def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
                def corner(rows: slice, columns: slice) -> Tensor:
                    shape = (3, 3, *kernel.shape[2:])
                    return tf.nn.depthwise_conv2d_backprop_filter(
                        inputs[:, rows, columns], shape, upstream, strides, "VALID"
                    )

                first, last = slice(None, -2), slice(2, None)
                top, bottom = (
                    tf.concat([corner(rows, first), corner(rows, last)[:, 1:]], axis=1)
                    for rows in (first, last)
                )
                of_inputs = tf.nn.depthwise_conv2d_backprop_input(
                    inputs.shape, kernel, upstream, strides, "VALID"
                )
                return of_inputs, tf.concat([top, bottom[1:]], axis=0)

            return tf.nn.depthwise_conv2d(inputs, kernel, strides, "VALID"), gradients

        return convolve(inputs, tf.convert_to_tensor(self.kernel.value))


class BatchNorm(keras.layers.BatchNormalization):
    """Settles within a short trial, and trains on TensorFlow's fused kernel.

    Keras spells the operation out in float32, which costs more than the convolutions around it.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__(momentum=BATCH_NORM_MOMENTUM, epsilon=1e-5, **arguments)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if keras.backend.backend() != "tensorflow":
            return super().call(inputs, training)
        return fused_batch_norm(self, inputs, training)


def fused_batch_norm(
    layer: Any, inputs: Tensor, training: bool | None = None, mask: None = None
) -> Tensor:
    import tensorflow as tf

    learning = bool(training and layer.trainable)
    outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
        inputs,
        *(each.value for each in (layer.gamma, layer.beta)),
        *(each.value for each in (layer.moving_mean, layer.moving_variance)),
        epsilon=layer.epsilon,
        is_training=learning,
        exponential_avg_factor=1 - layer.momentum,
    )
    if learning:
        layer.moving_mean.assign(mean)
        layer.moving_variance.assign(variance)
    return outputs


class Dropout(keras.layers.Layer):
    """Dropout whose rate and seed are variables, so that one traced graph serves every trial."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.rate = self.add_weight((), "zeros", trainable=False, autocast=False)
        self.seeds = keras.random.SeedGenerator(0)

    def call(self, features: Tensor, training: bool | None = None) -> Tensor:
        if not training:
            return features
        # Without dropout, one draw stands in for a draw at every position.
        shape = ops.where(self.rate > 0, ops.convert_to_tensor(ops.shape(features)), 1)
        draws = keras.random.uniform(shape, seed=self.seeds)
        kept = ops.where(draws >= self.rate, 1 / (1 - self.rate), 0)
        return features * ops.cast(kept, features.dtype)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape


class CropLike(keras.layers.Layer):
    """Cuts an upsampled map to the size of another. Halving an odd size rounds up."""

    def call(self, features: Tensor, reference: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(reference)
        return features[:, :height, :width]

    def compute_output_spec(self, features: Tensor, reference: Tensor) -> Tensor:
        return keras.KerasTensor((*reference.shape[:3], features.shape[3]), features.dtype)


class PadToMultiple(keras.layers.Layer):
    """Adds zeros below and to the right, until this number divides both sides."""

    def __init__(self, multiple: int) -> None:
        super().__init__()
        self.multiple = multiple

    def call(self, image: Tensor) -> Tensor:
        batch, height, width, channels = ops.shape(image)
        rows, columns = (_cells(side, self.multiple) * self.multiple for side in (height, width))
        padded = ops.pad(image, [(0, 0), (0, rows - height), (0, columns - width), (0, 0)])
        # Padding by an amount that is not yet known makes a graph forget the number of channels.
        return ops.reshape(padded, (batch, rows, columns, channels))

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int | None, ...]:
        return shape[0], None, None, shape[3]


class CropToStride(keras.layers.Layer):
    """Cuts from a map of this stride the cells that lie wholly in an image's padding."""

    def __init__(self, stride: int, name: str | None = None) -> None:
        super().__init__(name=name)
        self.stride = stride

    def call(self, features: Tensor, image: Tensor) -> Tensor:
        height, width = (_cells(side, self.stride) for side in ops.shape(image)[1:3])
        return features[:, :height, :width]

    def compute_output_spec(self, features: Tensor, image: Tensor) -> Tensor:
        return keras.KerasTensor(features.shape, self.compute_dtype)


def _cells(side: Tensor, stride: int) -> Tensor:
    return (side + stride - 1) // stride
