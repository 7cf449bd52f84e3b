"""The command that turns studies into a report."""

import inspect
from typing import Annotated, Any

import typer

from ...preprocessing.options import as_list
from ...tracking.options import ReportOptions
from .app import options_of, taking, text_option

_STUDIES = typer.Argument(
    metavar="STUDY", help="Run ids or names of studies to merge. Default: the latest study."
)


@taking(
    inspect.Parameter(
        "studies",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[list[str] | None, _STUDIES],
    ),
    text_option("study", "The same, with commas between them.", "ID,ID"),
    text_option("out", "A folder for report.html, tables and figures.", "DIR"),
    text_option("timings", "A file from `segbench time`, to take the latencies from.", "FILE"),
    *options_of([ReportOptions]),
)
def report(studies: list[str] | None, study: str | None, **settings: Any) -> None:
    """Say what to use, how sure that is and what it costs, from the tracking store alone."""
    from ..report import report

    report(*filter(None, studies or ()), *as_list(study or ""), **settings)
