"""The commands around a study."""

import inspect
import sys
import time
from typing import Annotated, Any

import typer

from ...preprocessing.options import DataOptions
from ..options import GROUPS
from .app import app, options_of, taking, text_option

_CONFIG = text_option("config", "A YAML file of settings, or a shipped study's name.", "FILE")
_OWN = inspect.Parameter(
    "own",
    inspect.Parameter.KEYWORD_ONLY,
    default=[],
    annotation=Annotated[list[str], typer.Option(hidden=True)],
)


@taking(_CONFIG, _OWN, *options_of(GROUPS))
def run(own: list[str], **settings: Any) -> None:
    """Tune and train every combination, and compare them.

    Give a setting several values, as in --size 256x128,512x256, to compare those too.
    """
    from ..study import run

    try:
        run(**settings, **dict(zip(own[::2], own[1::2], strict=True)))
    except KeyboardInterrupt:
        unless = " if you leave out `fresh`" if settings["fresh"] else ""
        print(f"Stopped. The same command will continue from here{unless}.", file=sys.stderr)
        raise


@taking(
    _CONFIG,
    text_option("out", "A folder for check.json and pictures.", "DIR"),
    *options_of([DataOptions]),
)
def check(**settings: Any) -> None:
    """Show how the data is understood, and list all that is wrong with it."""
    from ..check import check

    check(**settings)


@app.command()
def ui() -> None:
    """Start the MLflow UI and the Optuna dashboard, on this machine only."""
    from ...tracking.servers import serving
    from ...tracking.store import Store

    with serving(Store.current()) as links:
        for name, link in links.items():
            print(f"{name}: {link}")
        print("Ctrl-C stops both.", flush=True)
        while True:
            time.sleep(60)


@app.command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove all that it holds.")] = False,
) -> None:
    """Show where the cache is and how large, or clear it."""
    from ...preprocessing.cache import Cache
    from ...preprocessing.upkeep import cache_limit, cache_size, clear_cache

    if clear:
        clear_cache()
    size, limit = cache_size() / 1e9, cache_limit() / 1e9
    print(f"{Cache().root} holds {size:.2f} GB. Its limit is {limit:g} GB.")
