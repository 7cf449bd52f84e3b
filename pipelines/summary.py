"""The last words of a study: its table, its recommendation, and what to type next."""

from collections.abc import Sequence
from pathlib import Path

from ..tracking.report import wording
from ..tracking.report.comparison import Comparison, Standing
from ..tracking.report.findings import Findings
from ..tracking.report.writing import PAGE
from ..tracking.store import Store
from .launcher import command
from .terminal import Terminal


def print_findings(findings: Findings, terminal: Terminal) -> None:
    for comparison in findings.comparisons:
        _print_ranking(comparison, terminal)
        chosen = comparison.recommended
        axes = (
            ", ".join(f"{axis}={value}" for axis, value in chosen.entry.axes.items())
            if chosen
            else "nothing"
        )
        terminal.say(f"\nRecommended: {axes}", "bold")
        terminal.say(" ".join(wording.recommendation(comparison)))
    for caution in findings.cautions():
        terminal.say(caution)


def print_next_steps(models: Sequence[str], store: Store, out: Path, terminal: Terminal) -> None:
    terminal.say(f"\nThe report is {out / PAGE}")
    terminal.say(f"The table is in {out / 'results.csv'}")
    terminal.say(f"Compare the runs:  {command('segbench', store)} ui")
    for uri in models:
        terminal.say(f"Label new images:  {command('segbench', store)} predict {uri} IMAGES")
        terminal.say(f"Export the model:  {command('segbench', store)} export {uri}")
        serve = f"models serve -m {uri} --env-manager local"
        terminal.say(f"Serve the model:   {command('mlflow', store)} {serve}")


def _print_ranking(comparison: Comparison, terminal: Terminal) -> None:
    score = comparison.ground.score_name
    rows = [_cells(each, score) for each in comparison.ranked]
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    terminal.say(f"\nclasses={comparison.scheme}" if comparison.scheme else "", "bold")
    terminal.table(titles, [[row[title] for title in titles] for row in rows])


def _cells(standing: Standing, score: str) -> dict[str, str]:
    metrics, gap = standing.entry.metrics, standing.from_leader
    return {
        "combination": standing.name,
        f"val {score}": f"{standing.val.value:.3f}",
        f"test {score}": f"{standing.test.value:.3f}" if standing.test else "",
        "train s": f"{metrics['train_seconds']:,.1f}",
        "latency ms": "" if standing.latency is None else f"{standing.latency:,.1f}",
        "against the leader": gap.verdict if gap else "",
    }
