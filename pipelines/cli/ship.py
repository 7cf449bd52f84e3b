"""The commands that put a trained model to use."""

import atexit
import gc
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ...preprocessing.options import DataOptions, as_list
from ..deployment import PostprocessOptions
from ..shipping.options import (
    DATA_SETTINGS,
    EvaluateOptions,
    ExportOptions,
    PredictOptions,
    TilingOptions,
    TimeOptions,
)
from .app import options_of, taking

_MODEL = "An MLflow model, such as models:/m-1a2b or models:/name@alias, or an exported folder."


def _argument(name: str, text: str, kind: Any = str) -> inspect.Parameter:
    argument = typer.Argument(help=text, metavar=name.upper(), show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[kind, argument]
    )


def _data_options() -> Iterator[inspect.Parameter]:
    return (each for each in options_of([DataOptions]) if each.name in DATA_SETTINGS)


@taking(
    _argument("model", _MODEL),
    _argument("input", "An image, a video, or a folder of them."),
    *options_of([PredictOptions, TilingOptions, PostprocessOptions]),
)
def predict(**settings: Any) -> None:
    """Write a mask of class ids for each image, at the image's size."""
    # Searching the imported modules for garbage, as they load and at the exit, would take a third
    # of the time for one image.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from ..shipping.predict import predict

    predict(**settings)


@taking(
    _argument("model", f"{_MODEL} Or a folder of masks that another tool predicted."),
    *options_of([EvaluateOptions]),
    *_data_options(),
    *options_of([TilingOptions, PostprocessOptions]),
)
def evaluate(**settings: Any) -> None:
    """Score a model, or another tool's masks. Without --data, a model meets its own data."""
    from ..shipping.evaluate import evaluate

    evaluate(**settings)


@taking(
    _argument("model", "An MLflow model, such as models:/m-1a2b or models:/name@alias."),
    *options_of([ExportOptions]),
    *_data_options(),
    *options_of([PostprocessOptions]),
)
def export(**settings: Any) -> None:
    """Write a model as ONNX, OpenVINO or LiteRT, and check it against its source on val."""
    from ..shipping.export import export

    export(**settings)


@taking(_argument("models", f"{_MODEL} One or more.", list[str]), *options_of([TimeOptions]))
def time(models: list[str], **settings: Any) -> None:
    """Measure models' latency and memory on this machine, such as the device that will run them."""
    from ..shipping.timing import time

    time(*(each for text in models for each in _one_or_several(text)), **settings)


def _one_or_several(text: str) -> list[str]:
    """`mlflow run` can only pass one value, so several may be joined with commas."""
    return [text] if Path(text).exists() else as_list(text)
