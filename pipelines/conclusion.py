"""The end of a study: its table, its report and its recommendation."""

from collections.abc import Sequence
from pathlib import Path

from ..tracking.method import method_tags
from ..tracking.options import ReportOptions
from ..tracking.results import Result, write_results
from ..tracking.runs import Run
from ..tracking.store import Store
from .options import StudyOptions
from .summary import print_next_steps, print_ranking
from .terminal import Terminal

__all__ = ["conclude", "method_tags"]


def conclude(
    run: Run,
    store: Store,
    results: Sequence[Result],
    options: ReportOptions,
    out: Path,
    terminal: Terminal,
) -> None:
    write_results(results, out / "results.csv")
    run.attach(out / "results.csv")
    if not all(result.error for result in results):
        print_ranking(results, StudyOptions(), terminal)
        print_next_steps(results, store, out, terminal)
