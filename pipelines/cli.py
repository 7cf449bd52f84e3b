"""The command line. Its options are made from the settings, and its imports wait for a command."""

import inspect
import io
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .. import __version__
from ..errors import InputError, SegbenchError
from ..preprocessing.options import DataOptions
from .options import GROUPS

Command = Callable[..., None]

app = typer.Typer(
    help="Which preprocessing and which model should I use for my images, and what does that cost?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # `mlflow run -P batch_size=8` arrives as --batch_size.
    context_settings={"token_normalize_func": lambda token: token.replace("_", "-")},
)


def _option(name: str, text: str, metavar: str, panel: str | None = None) -> inspect.Parameter:
    """An option that is text here, and unset by default so that it cannot override the file."""
    option = typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, option])


def _options_of(groups: Iterable[type[BaseModel]]) -> Iterator[inspect.Parameter]:
    for group in groups:
        for name, field in group.model_fields.items():
            yield _option(name, _help(field), "VALUE", group.__doc__)


def _help(field: FieldInfo) -> str:
    text = field.description or ""
    if get_origin(field.annotation) is Literal:
        text += f" One of {', '.join(get_args(field.annotation))}."
    return text if field.default in (None, ()) else f"{text} Default: {str(field.default).lower()}."


def _taking(*options: inspect.Parameter) -> Callable[[Command], Command]:
    config = _option("config", "A YAML file of settings, or a shipped study's name.", "FILE")

    def declare(command: Command) -> Command:
        command.__signature__ = inspect.Signature([config, *options])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in (config, *options)}
        return app.command()(command)

    return declare


@_taking(*_options_of(GROUPS))
def run(**settings: Any) -> None:
    """Tune and train every combination, and compare them.

    Give a setting several values, as in --size 256x128,512x256, to compare those too.
    """
    from .study import run

    run(**settings)


@_taking(
    _option("out", "A folder for check.json and pictures.", "DIR"),
    *_options_of([DataOptions]),
)
def check(**settings: Any) -> None:
    """Show how the data is understood, and list all that is wrong with it."""
    from .check import check

    check(**settings)


@app.command()
def ui() -> None:
    """Start the MLflow UI and the Optuna dashboard, on this machine only."""
    from ..tracking.servers import serving
    from ..tracking.store import Store

    with serving(Store.current()) as links:
        for name, link in links.items():
            print(f"{name}: {link}")
        print("Ctrl-C stops both.", flush=True)
        while True:
            time.sleep(60)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    from .launcher import move_to_the_users_folder

    move_to_the_users_folder()
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log in a narrow encoding must not end a study.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="segbench")
    except (SegbenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
