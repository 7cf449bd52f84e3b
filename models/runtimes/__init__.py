"""The formats that a network is exported to, and what runs each. Naming one imports nothing."""

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from ...optional import require_installed

if TYPE_CHECKING:
    from .interface import Runtime


@dataclass(frozen=True)
class Format:
    name: str
    """Also the name of the extra that installs its tools, and of its module here."""
    files: tuple[str, ...]
    runner: str
    """The package that runs it."""
    writers: tuple[str, ...] = ()
    """What writing it needs besides."""

    def require_writers(self) -> None:
        for package in (self.runner, *self.writers):
            require_installed(package, self.name)

    def load(self) -> type["Runtime"]:
        require_installed(self.runner, self.name)
        _forbid_telemetry()
        runtime: type[Runtime] = import_module(f".{self.name}", __name__).Runner
        return runtime


def _forbid_telemetry() -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    # OpenVINO and NNCF have no common switch, but both stay silent if this cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]


FORMATS = {
    each.name: each
    for each in (
        Format("onnx", ("model.onnx",), "onnxruntime", ("tf2onnx",)),
        Format(
            "openvino", ("model.xml", "model.bin"), "openvino", ("nncf", "onnxruntime", "tf2onnx")
        ),
        Format("litert", ("model.tflite",), "ai_edge_litert"),
    )
}
