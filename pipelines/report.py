"""`segbench report`: an answer from studies, with nothing but their tracking store."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..tracking.options import ReportOptions
from ..tracking.registry import register
from ..tracking.report.archive import Archive
from ..tracking.report.findings import Findings, Question
from ..tracking.report.writing import PAGE, write_report
from ..tracking.results import write_results
from ..tracking.runs import connect
from ..tracking.store import NO_STUDY, Store
from .options import AXES, TUNABLE
from .settings import validated
from .shipping.arguments import Arguments
from .summary import print_findings
from .terminal import Terminal

if TYPE_CHECKING:
    import pandas as pd

_COMPARABLE = {name: name in TUNABLE for name in (*(AXES - {"classes"}), "trials")}


def report(
    *studies: str, out: Path | str | None = None, timings: Path | str | None = None, **settings: Any
) -> Path:
    """Write the report of some studies, or of the latest, and return the path of its page.

    A study is named by its run id, the start of that, or its name. `settings` are those of the
    recommendation; any that is not given is as the first study had it. The tracking store is
    changed only if `alias` or `registered_model` asks to register the recommended model.
    """
    archive, terminal = _open_archive(), Terminal()
    findings = _find_again(archive, studies, timings, settings)
    own = Store.current().state / "reports" / findings.studies[0].info.run_id[:12]
    folder = Path(out or own).expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give `out` a folder.")
    write_report(findings, archive, folder)
    standings = [each for comparison in findings.comparisons for each in comparison.grid]
    write_results([each.entry.result for each in standings], folder / "results.csv")
    print_findings(findings, terminal)
    terminal.say(f"\nThe report is {folder / PAGE}")
    if settings.get("alias") or settings.get("registered_model"):
        for comparison in findings.comparisons:
            if uri := register(archive.client, findings, comparison):
                terminal.say(f"Registered as {uri}")
    return folder / PAGE


def results(*studies: str, timings: Path | str | None = None, **settings: Any) -> "pd.DataFrame":
    """A row for each combination, best first: results.csv, with intervals and verdicts."""
    import pandas as pd

    return pd.DataFrame(_find_again(_open_archive(), studies, timings, settings).rows())


def find(
    archive: Archive, studies: Sequence[str], options: ReportOptions, timings: Path | None = None
) -> Findings:
    return Findings.read(archive, Question(studies, options, _COMPARABLE, timings))


def _open_archive() -> Archive:
    store = Store.current()
    if store.is_missing:
        raise InputError(NO_STUDY)
    return Archive(connect(store))


def _find_again(
    archive: Archive, names: Sequence[str], timings: Path | str | None, settings: Mapping[str, Any]
) -> Findings:
    given = Arguments(settings, ReportOptions.model_fields).among(settings)
    studies = archive.studies(names)
    params = studies[0].data.params
    chosen = {
        name: params[f"settings.{name}"]
        for name in ("tolerance", "max_latency_ms", "latency_from", "registered_model")
        if f"settings.{name}" in params
    }
    ids = [study.info.run_id for study in studies]
    file = Path(timings).expanduser() if timings else None
    return find(archive, ids, validated(ReportOptions, chosen | given), file)
