"""A network as a graph that needs no TensorFlow."""

import logging
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from ..runtimes.interface import Calibration
from .layers import Conv, Depthwise, Tensor

_ONNX_OPSET = 17


def to_onnx(model: keras.Model) -> bytes:
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = _traced(model)
    graph, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=_ONNX_OPSET)
    return graph.SerializeToString()


def to_litert(model: keras.Model, calibration: Calibration | None) -> bytes:
    """Given images to calibrate on, it is int8 inside. It takes and gives float32 either way."""
    frozen = convert_variables_to_constants_v2(_traced(model).get_concrete_function())
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen], tf.Module())
    if calibration is not None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([batch] for batch in calibration)
    return converter.convert()


def _traced(model: keras.Model) -> Any:
    portable = keras.models.clone_model(model, None, lambda layer: layer, _call_portably)
    signature = [tf.TensorSpec((1, *model.input_shape[1:]), name="channels")]

    @tf.function(input_signature=signature, autograph=False)
    def segment(channels: Tensor) -> dict[str, Tensor]:
        return {"scores": portable(channels, training=False)}

    return segment


def _call_portably(layer: Any, *inputs: Tensor, **options: Any) -> Tensor:
    """TensorFlow dilates by reshuffling the image. Where its size is open, the converters keep all
    of that, though every format has a dilated convolution of its own."""
    if not isinstance(layer, Conv | Depthwise) or layer.dilation_rate == (1, 1) or layer.use_bias:
        return layer(*inputs, **options)
    operation = tf.raw_ops.Conv2D if isinstance(layer, Conv) else tf.raw_ops.DepthwiseConv2dNative
    # ONNX Runtime refuses to work out the padding of a dilated kernel.
    margin = layer.kernel_size[0] // 2 * layer.dilation_rate[0] if layer.padding == "same" else 0

    def convolve(features: Tensor) -> Tensor:
        return operation(
            input=tf.pad(features, [(0, 0), (margin, margin), (margin, margin), (0, 0)]),
            filter=layer.kernel.value,
            strides=(1, *layer.strides, 1),
            padding="VALID",
            dilations=(1, *layer.dilation_rate, 1),
        )

    return keras.layers.Lambda(convolve, layer.compute_output_shape)(*inputs)
