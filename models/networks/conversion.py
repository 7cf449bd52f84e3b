"""A network as a graph that needs no TensorFlow."""

import logging
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from ..runtimes.interface import Calibration
from .layers import Tensor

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
    signature = [tf.TensorSpec((1, *model.input_shape[1:]), name="channels")]

    @tf.function(input_signature=signature, autograph=False)
    def segment(channels: Tensor) -> dict[str, Tensor]:
        return {"scores": model(channels, training=False)}

    return segment
