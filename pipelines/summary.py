"""The last words of a study: its table, its winner, and what to type next."""

from collections.abc import Sequence
from pathlib import Path

from ..preprocessing.dataset import Dataset
from ..preprocessing.options import ScoringOptions
from ..tracking.results import Result
from ..tracking.store import Store
from .launcher import command
from .options import StudyOptions
from .terminal import Terminal

_COLUMNS = {
    "val_objective": ("objective", "{:.3f}"),
    "val_miou": ("val mIoU", "{:.3f}"),
    "test_miou": ("test mIoU", "{:.3f}"),
    "train_seconds": ("train s", "{:,.0f}"),
    "latency_ms": ("latency ms", "{:,.1f}"),
    "parameters": ("parameters", "{:,.0f}"),
}


def print_ranking(results: Sequence[Result], options: StudyOptions, terminal: Terminal) -> None:
    ranked = _ranked(results)
    winner = ranked[0]
    columns = {name: style for name, style in _COLUMNS.items() if name in winner.metrics}
    if options.objective == "miou" and not options.objective_classes:
        del columns["val_objective"]

    def cells(result: Result) -> list[str]:
        if result.error:
            return ["failed"]
        return [form.format(result.metrics[name]) for name, (_, form) in columns.items()]

    titles = [*winner.axes, *(title for title, _ in columns.values())]
    rows = [[*map(str, each.axes.values()), *cells(each)] for each in ranked]
    terminal.say()
    terminal.table(titles, rows, texts=len(winner.axes))
    described = ", ".join(f"{axis}={value}" for axis, value in winner.axes.items())
    terminal.say(f"\nWinner on val: {described}", "bold")
    if len(ranked) > 1 and options.seeds == 1:
        terminal.say("Each score is from one seed, so a small gap may be chance. Try seeds=3.")


def print_cautions(dataset: Dataset, scoring: ScoringOptions, terminal: Terminal) -> None:
    if dataset.is_synthetic:
        terminal.say("These scenes are generated, and say nothing about real images. Set data=DIR.")
    if scoring.protocol != "standard":
        terminal.say(
            f"Scored by a source's protocol ({scoring.protocol}): rank with no other study."
        )


def print_next_steps(
    results: Sequence[Result], store: Store, out: Path, terminal: Terminal
) -> None:
    serve = f"models serve -m {_ranked(results)[0].model_uri} --env-manager local"
    terminal.say(f"\nThe table is in {out / 'results.csv'}")
    terminal.say(f"Compare the runs:  {command('segbench', store)} ui")
    terminal.say(f"Serve the winner:  {command('mlflow', store)} {serve}")


def _ranked(results: Sequence[Result]) -> list[Result]:
    return sorted(results, key=lambda each: 1 if each.error else -each.metrics["val_objective"])
