"""The commands that put a trained model to use."""

import atexit
import gc
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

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
from .app import Command, app, options_of

_MODEL = "An MLflow model, such as models:/m-1a2b or models:/name@alias, or an exported folder."
_INT8 = "--int8"


class _WithInt8(TyperCommand):
    """`--int8` takes no value, but `mlflow run` can only pass an option with one."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        if _INT8 in words[:-1]:
            at = words.index(_INT8)
            if (value := words[at + 1].lower()) in ("", "false", "0", "no", "true", "1", "yes"):
                words[at : at + 2] = [_INT8] if value in ("true", "1", "yes") else []
        return super().parse_args(context, words)


def _parameter(name: str, annotation: Any, default: Any = ...) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)


def _argument(name: str, text: str, kind: Any = str) -> inspect.Parameter:
    argument = typer.Argument(help=text, metavar=name.upper(), show_default=False)
    return _parameter(name, Annotated[kind, argument], inspect.Parameter.empty)


def _data_options() -> Iterator[inspect.Parameter]:
    return (each for each in options_of([DataOptions]) if each.name in DATA_SETTINGS)


def _command(*parameters: inspect.Parameter) -> Callable[[Command], Command]:
    def declare(command: Command) -> Command:
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return app.command(cls=_WithInt8)(command)

    return declare


@_command(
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


@_command(
    _argument("model", f"{_MODEL} Or a folder of masks that another tool predicted."),
    *options_of([EvaluateOptions]),
    *_data_options(),
    *options_of([TilingOptions, PostprocessOptions]),
)
def evaluate(**settings: Any) -> None:
    """Score a model, or another tool's masks. Without --data, a model meets its own data."""
    from ..shipping.evaluate import evaluate

    evaluate(**settings)


@_command(
    _argument("model", "An MLflow model, such as models:/m-1a2b or models:/name@alias."),
    *(each for each in options_of([ExportOptions]) if each.name != "int8"),
    _parameter(
        "int8",
        Annotated[
            bool,
            typer.Option(
                _INT8, help=ExportOptions.model_fields["int8"].description, rich_help_panel="Export"
            ),
        ],
        default=False,
    ),
    *_data_options(),
    *options_of([PostprocessOptions]),
)
def export(**settings: Any) -> None:
    """Write a model as ONNX, OpenVINO or LiteRT, and check it against its source on val."""
    from ..shipping.export import export

    export(**settings)


@_command(_argument("models", f"{_MODEL} One or more.", list[str]), *options_of([TimeOptions]))
def time(models: list[str], **settings: Any) -> None:
    """Measure models' latency and memory on this machine, such as the device that will run them."""
    from ..shipping.timing import time

    time(*(each for text in models for each in _one_or_several(text)), **settings)


def _one_or_several(text: str) -> list[str]:
    """`mlflow run` can only pass one value, so several may be joined with commas."""
    return [text] if Path(text).exists() else as_list(text)
