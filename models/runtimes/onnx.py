"""ONNX, run by ONNX Runtime."""

import logging
import tempfile
import threading
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime

from .interface import SHAPES_KEPT, Calibration, Convertible, Threads

if TYPE_CHECKING:
    from onnx import ModelProto

_CPU = ["CPUExecutionProvider"]


class Runner:
    """A graph of a fixed shape is quicker, so one is prepared for each size that occurs."""

    def __init__(self, path: Path, threads: Threads) -> None:
        self._content, self._threads, self._lock = path.read_bytes(), threads, threading.Lock()
        self._session = lru_cache(SHAPES_KEPT)(self._prepare)
        unoptimized = onnxruntime.SessionOptions()
        unoptimized.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        onnxruntime.InferenceSession(self._content, unoptimized, _CPU)  # A damaged file fails now.

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        with self._lock:
            session = self._session(*channels.shape[:2])
        return session.run(None, {"channels": channels[None]})[0][0]

    def _prepare(self, height: int, width: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.add_free_dimension_override_by_name("height", height)
        options.add_free_dimension_override_by_name("width", width)
        options.intra_op_num_threads = self._threads.each
        # Idle threads would spin on the cores that read and write the files.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._content, options, _CPU)

    @staticmethod
    def write(network: Convertible, path: Path, calibration: Calibration, int8: bool) -> None:
        path.write_bytes(graph_of(network).SerializeToString())
        if int8:
            _quantize(path, calibration)


def graph_of(network: Convertible) -> "ModelProto":
    """tf2onnx leaves a MobileNet with a transposition around each layer, which is slow and misleads
    the quantizers. ONNX Runtime's basic pass removes them, and uses only standard operators."""
    import onnx

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as scratch:
        options.optimized_model_filepath = f"{scratch}/model.onnx"
        onnxruntime.InferenceSession(network.to_onnx(), options, _CPU)
        model = onnx.load(options.optimized_model_filepath)
    for unused in [each for each in model.opset_import if each.domain]:
        model.opset_import.remove(unused)
    del model.graph.value_info[:]
    for tensor in (*model.graph.input, *model.graph.output):
        _, height, width, _ = tensor.type.tensor_type.shape.dim
        height.dim_param, width.dim_param = "height", "width"
    return model


def _quantize(path: Path, calibration: Calibration) -> None:
    from onnxruntime import quantization

    feeds = ({"channels": batch} for batch in calibration)
    logging.disable(logging.WARNING)  # Its advice is written to the root logger.
    try:
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
        quantization.quantize_static(
            path,
            path,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    finally:
        logging.disable(logging.NOTSET)
