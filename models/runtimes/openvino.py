"""OpenVINO's intermediate representation, with int8 through NNCF."""

import contextlib
import io
import logging
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
import openvino

from .interface import SHAPES_KEPT, Calibration, Convertible, Threads


class Runner:
    """A graph of a fixed shape is quicker, so one is compiled for each size that occurs."""

    def __init__(self, path: Path, threads: Threads) -> None:
        self._core, self._threads, self._lock = openvino.Core(), threads, threading.Lock()
        self._core.set_property({"ENABLE_MMAP": False})  # The file may be a scratch copy.
        self._model = self._core.read_model(path)
        self._compiled = lru_cache(SHAPES_KEPT)(self._compile)

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        batch = np.ascontiguousarray(channels[None])
        with self._lock:
            request = self._compiled(batch.shape).create_infer_request()
        return request.infer(batch, share_inputs=True, share_outputs=True)[0][0]

    def _compile(self, shape: tuple[int, ...]) -> openvino.CompiledModel:
        self._model.reshape(list(shape))
        settings = {
            # Left alone it takes bfloat16 where it can, and scores would differ by machine.
            "INFERENCE_PRECISION_HINT": "f32",
            "NUM_STREAMS": self._threads.images,
            "INFERENCE_NUM_THREADS": self._threads.images * self._threads.each,
            "ENABLE_CPU_PINNING": False,
        }
        return self._core.compile_model(self._model, "CPU", settings)

    @staticmethod
    def write(network: Convertible, path: Path, calibration: Calibration, int8: bool) -> None:
        graph = _graph_of_shape(network, next(iter(calibration)).shape)
        model = openvino.Core().read_model(io.BytesIO(graph))
        model = _quantized(model, calibration) if int8 else model
        openvino.save_model(model, path, compress_to_fp16=False)


def _graph_of_shape(network: Convertible, shape: tuple[int, ...]) -> bytes:
    """OpenVINO cannot read every graph of an open size, but can reshape one once it is read."""
    from .onnx import graph_of

    model = graph_of(network)
    for axis, length in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = length
    return model.SerializeToString()


def _quantized(model: openvino.Model, calibration: Calibration) -> openvino.Model:
    import nncf
    from openvino._offline_transformations import apply_moc_transformations

    # As OpenVINO's own converter does. NNCF would take the 3 of an unfused hard swish for a bias.
    apply_moc_transformations(model, cf=False)
    nncf.set_log_level(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):  # Its progress bars have no switch.
        return nncf.quantize(model, nncf.Dataset(calibration), subset_size=len(calibration))
