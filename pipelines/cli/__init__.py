"""The command line. Each command imports what it needs only when it is called."""

import io
import sys

from ...errors import InputError, SegbenchError

from . import study, report, ship  # noqa: F401  # isort: skip  # In the order that --help shows.
from .app import app, spelled_out


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log in a narrow encoding must not end a study.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(spelled_out(sys.argv[1:]), prog_name="segbench")
    except (SegbenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
