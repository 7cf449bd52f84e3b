"""What someone needs to judge the study, and to repeat it."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from ....preprocessing.problems import listed
from ..archive import Archive
from ..comparison import Comparison
from ..document import Block, Column, Table, Text
from ..entries import Entry


def method(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    entries, ground = [each.entry for each in comparison.grid], comparison.ground

    def tag(name: str) -> str:
        return _distinct(entry.tags.get(name) for entry in entries)

    def digest(name: str) -> str:
        return _distinct(entry.tags.get(name, "")[:16] for entry in entries)

    def param(name: str) -> str:
        return _distinct(entry.params.get(name) for entry in entries)

    chosen = [ground.classes[label] for label in ground.measure.labels]
    scored = {
        f"{split.capitalize()} images": f"{ground.images[split]}, in {len(tally.true)} groups"
        if len(tally.true) < ground.images[split]
        else f"{ground.images[split]}, taken as independent. For frames or tiles, set group"
        for split, tally in ground.tallies.items()
    }
    hardware, timed_on = tag("segbench.machine"), tag("segbench.timed_on")
    facts = {
        "Data": f"{tag('segbench.dataset')}, with {len(ground.classes)} classes",
        **{
            f"{name.capitalize()} digest": digest(f"segbench.{name}_digest")
            for name in ("data", "split", "classes")
        },
        **scored,
        "Score": f"{ground.score_name} over {listed(chosen, 20) or 'the classes in the truth'}",
        "Scoring protocol": tag("segbench.protocol"),
        "Working size": param("size"),
        "Trials": _distinct(map(_trials, entries)),
        "Seeds": _distinct(str(len(entry.repeats)) for entry in entries),
        "Folds": param("folds"),
        "Epochs for a training": param("epochs").removesuffix(".0"),
        "Minutes for a training": param("minutes").removesuffix(".0"),
        "Hardware": hardware,
        "Timed on": "" if timed_on == hardware else timed_on,
        "segbench": f"{tag('segbench.version')}, code {digest('segbench.code')}",
        "Commit": digest("mlflow.source.git.commit"),
        "Libraries": tag("segbench.libraries"),
    }
    rows = [(name, value) for name, value in facts.items() if value]
    yield Table("method", "How the study was made.", [Column("Item"), Column("Value")], rows)
    for study in {entry.study.info.run_id: entry.study for entry in entries}.values():
        began = datetime.fromtimestamp(study.info.start_time / 1000, UTC)
        yield Text(f"{study.info.run_name}, run {study.info.run_id}, {began:%Y-%m-%d %H:%M} UTC:")
        yield Text(study.data.tags.get("segbench.command") or "See the run's params.", "code")


def _trials(entry: Entry) -> str | None:
    if "optuna.study" not in entry.tags:
        return "0"
    return entry.params.get("trials") or entry.study.data.params.get("settings.trials")


def _distinct(values: Iterable[str | None]) -> str:
    return "; ".join(dict.fromkeys(filter(None, values)))
