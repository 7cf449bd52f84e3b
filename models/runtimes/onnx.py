"""ONNX, run by ONNX Runtime."""

import logging
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime

from .interface import Calibration, Convertible, Threads


class Runner:
    def __init__(self, path: Path, threads: Threads) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads.each
        # Idle threads would spin on the cores that read and write the files.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"channels": channels[None]})[0][0]

    @staticmethod
    def write(network: Convertible, path: Path, calibration: Calibration, int8: bool) -> None:
        path.write_bytes(network.to_onnx())
        if int8:
            _quantize(path, calibration)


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
