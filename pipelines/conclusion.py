"""The end of a study: its table, its report and its recommendation."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from mlflow.exceptions import MlflowException

from ..tracking.options import ReportOptions
from ..tracking.registry import register
from ..tracking.report.archive import Archive
from ..tracking.report.comparison import Comparison
from ..tracking.report.findings import Findings
from ..tracking.report.notes import annotate
from ..tracking.report.writing import FOLDER, PAGE, write_report
from ..tracking.results import Result, write_results
from ..tracking.runs import Run
from ..tracking.store import Store
from .report import find
from .summary import print_findings, print_next_steps
from .terminal import Terminal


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
    if all(result.error for result in results):
        return
    archive = Archive(run.client)
    findings = find(archive, [run.id], options)
    print_findings(findings, terminal)
    with tempfile.TemporaryDirectory() as scratch:  # `out` may hold files that are not ours.
        write_report(findings, archive, Path(scratch))
        run.attach(Path(scratch))
        shutil.copyfile(Path(scratch, PAGE), out / PAGE)
        shutil.copytree(Path(scratch, FOLDER), out / FOLDER, dirs_exist_ok=True)
    annotate(run, findings)
    models = [_registered(run, findings, each, terminal) for each in findings.comparisons]
    print_next_steps([uri for uri in models if uri], store, out, terminal)


def _registered(
    run: Run, findings: Findings, comparison: Comparison, terminal: Terminal
) -> str | None:
    """The URI to serve. A store with no registry must not fail a study that has finished."""
    try:
        return register(run.client, findings, comparison)
    except MlflowException as error:
        terminal.say(f"The model registry refused the model ({error.error_code}).", "red")
        return comparison.recommended.entry.result.model_uri if comparison.recommended else None
