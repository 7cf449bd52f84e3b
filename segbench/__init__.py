"""Which preprocessing and which model should I use for my images, and what does that cost?"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Predictor",
    "SegbenchError",
    "check",
    "evaluate",
    "export",
    "load",
    "network",
    "predict",
    "report",
    "results",
    "run",
    "step",
    "time",
]

# A wheel holds the four packages inside this one; a checkout keeps them beside it.
if not (Path(__file__).parent / "pipelines").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

if TYPE_CHECKING:
    from .errors import InputError, SegbenchError
    from .pipelines.check import check
    from .pipelines.plugins.declarations import network, step
    from .pipelines.predictor import Predictor
    from .pipelines.report import report, results
    from .pipelines.shipping.evaluate import evaluate
    from .pipelines.shipping.export import export
    from .pipelines.shipping.predict import predict
    from .pipelines.shipping.stored import load
    from .pipelines.shipping.timing import time
    from .pipelines.study import run

_HOMES = {
    "InputError": ".errors",
    "Predictor": ".pipelines.predictor",
    "SegbenchError": ".errors",
    "check": ".pipelines.check",
    "evaluate": ".pipelines.shipping.evaluate",
    "export": ".pipelines.shipping.export",
    "load": ".pipelines.shipping.stored",
    "network": ".pipelines.plugins.declarations",
    "predict": ".pipelines.shipping.predict",
    "report": ".pipelines.report",
    "results": ".pipelines.report",
    "run": ".pipelines.study",
    "step": ".pipelines.plugins.declarations",
    "time": ".pipelines.shipping.timing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
