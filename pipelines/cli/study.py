"""The commands around a study."""

import time
from typing import Any

from ...preprocessing.options import DataOptions
from ..options import GROUPS
from .app import app, options_of, taking, text_option


@taking(*options_of(GROUPS))
def run(**settings: Any) -> None:
    """Tune and train every combination, and compare them.

    Give a setting several values, as in --size 256x128,512x256, to compare those too.
    """
    from ..study import run

    run(**settings)


@taking(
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
