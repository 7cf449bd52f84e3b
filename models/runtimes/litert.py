"""LiteRT, which was TensorFlow Lite."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from .interface import SHAPES_KEPT, Calibration, Convertible, Threads


class Runner:
    """An interpreter holds its tensors, so each thread has its own for each size that occurs."""

    def __init__(self, path: Path, threads: Threads) -> None:
        self._content, self._threads, self._own = path.read_bytes(), threads, threading.local()
        Interpreter(model_content=self._content)  # A damaged file is to fail now.

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        if not hasattr(self._own, "interpreter"):
            self._own.interpreter = lru_cache(SHAPES_KEPT)(self._prepare)
        interpreter = self._own.interpreter(channels.shape)
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], channels[None])
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]

    def _prepare(self, shape: tuple[int, ...]) -> Interpreter:
        interpreter = Interpreter(model_content=self._content, num_threads=self._threads.each)
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], (1, *shape))
        interpreter.allocate_tensors()
        return interpreter

    @staticmethod
    def write(network: Convertible, path: Path, calibration: Calibration, int8: bool) -> None:
        path.write_bytes(network.to_litert(calibration if int8 else None))
