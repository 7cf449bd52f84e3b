"""What all commands share. Their options are made from the settings."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Annotated, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ... import __version__

Command = Callable[..., None]

_TRUTH_VALUES = ("", "true", "false", "yes", "no", "on", "off", "1", "0")
_OWN = r"[\w-]+\.[\w-]+"
"""The name of a plug-in's setting."""
_settings: set[str] = set()
_switches: set[str] = set()

app = typer.Typer(
    help="Which preprocessing and which model should I use for my images, and what does that cost?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # `mlflow run -P batch_size=8` arrives as --batch_size.
    context_settings={"token_normalize_func": lambda token: token.replace("_", "-")},
)


def text_option(name: str, text: str, metavar: str, panel: str | None = None) -> inspect.Parameter:
    """An option that is text here, and unset by default so that it cannot override the file."""
    _settings.add(name)
    option = typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, option])


def options_of(groups: Iterable[type[BaseModel]]) -> Iterator[inspect.Parameter]:
    for group in groups:
        for name, field in group.model_fields.items():
            if field.annotation is bool:
                _switches.update({f"--{name}", f"--{name.replace('_', '-')}"})
            yield text_option(name, _help(field), "VALUE", group.__doc__)


def meaning(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return (field.description or "") + (f" One of {', '.join(choices)}." if choices else "")


def _help(field: FieldInfo) -> str:
    text = meaning(field)
    return text if field.default in (None, ()) else f"{text} Default: {str(field.default).lower()}."


def taking(*parameters: inspect.Parameter) -> Callable[[Command], Command]:
    """Declare a command that gets these as keyword arguments."""

    def declare(command: Command) -> Command:
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return app.command()(command)

    return declare


def spelled_out(arguments: list[str]) -> list[str]:
    """What users may type, in the one form that the parser takes."""
    return list(_with_plugin_settings_wrapped(_with_dashes(_with_values_for_switches(arguments))))


def _with_values_for_switches(arguments: list[str]) -> list[str]:
    """`--fresh` means `--fresh true`. `mlflow run` can only pass the long form."""
    return [
        f"{argument}=true" if argument in _switches and not _is_truth(following) else argument
        for argument, following in pairwise([*arguments, "--"])
    ]


def _with_dashes(arguments: list[str]) -> list[str]:
    """`seeds=3`, as messages write it, means `--seeds 3`."""
    return [
        f"--{argument}" if _is_a_setting(argument) and not _wants_a_value(previous) else argument
        for previous, argument in pairwise(["", *arguments])
    ]


def _is_a_setting(argument: str) -> bool:
    name, equals, _ = argument.partition("=")
    is_a_plugins = re.fullmatch(_OWN, name) and not os.path.exists(argument)
    return bool(equals and (name.replace("-", "_") in _settings or is_a_plugins))


def _wants_a_value(argument: str) -> bool:
    return argument.startswith("--") and "=" not in argument


def _with_plugin_settings_wrapped(arguments: list[str]) -> Iterator[str]:
    """The parser cannot know `--canny.sigma 2`, so it gets `--own canny.sigma --own 2`."""
    for argument in arguments:
        own = re.fullmatch(rf"--({_OWN})(=.*)?", argument)
        yield from ("--own", own[1], f"--own{own[2] or ''}") if own else (argument,)


def _is_truth(text: str) -> bool:
    return all(word.strip() in _TRUTH_VALUES for word in text.lower().split(","))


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
    from ..launcher import move_to_the_users_folder, stop_when_told

    move_to_the_users_folder()
    stop_when_told()
