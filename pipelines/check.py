"""`segbench check`: say how the data was understood, and list all that is wrong with it."""

import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..preprocessing.cache import atomic, digest
from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.loading import load_dataset
from ..preprocessing.options import DataOptions
from ..preprocessing.problems import Problems, listed
from ..preprocessing.text_files import write_json
from ..preprocessing.upkeep import cache_in_use
from ..tracking import figures
from ..tracking.store import Store
from .plan import axes_of
from .settings import gather, make_folder, validated
from .terminal import Terminal

FORMAT_VERSION = 1
CHECK_FILES = _REPORT, _SHEET, _BALANCE = "check.json", "contact_sheet.png", "class_balance.png"

_PROBLEMS_SHOWN_OF_A_KIND = 5
_CLASSES_SHOWN = 40
_OVERLAYS = 12
_SMALL_TRAIN_SPLIT = 50
_LEAST_SURVIVAL = 0.8


def check(config: Path | str | None = None, **settings: Any) -> dict[str, Any]:
    """Check a data set, and return what check.json holds. Errors in the data raise `InputError`."""
    chosen = gather(config, settings)
    for axis in DataOptions.model_fields.keys() & (axes := axes_of(chosen)):
        chosen[axis] = axes[axis][0]
    options, terminal = validated(DataOptions, chosen), Terminal()
    store = Store.current(options.data)
    out = Path(chosen.get("out", store.state / "check")).expanduser()
    with cache_in_use():
        _, report = checked_dataset(options, store, out, terminal)
    for advice in report["suggestions"]:
        terminal.say(f"Suggestion: {advice}")
    terminal.say(f"Wrote check.json and pictures to {out}")
    return report


def checked_dataset(
    options: DataOptions, store: Store, out: Path, terminal: Terminal
) -> tuple[Dataset, dict[str, Any]]:
    """Load the data, report on it in the terminal and in `out`, and refuse it if it has errors."""
    make_folder(out)
    with terminal.progress("Reading the data") as bar:
        dataset, problems = load_dataset(options, store.state, bar.set)
    report = _describe(dataset, problems)
    write_json(out / _REPORT, report)
    if dataset:
        _print_understanding(report, terminal)
    _print_problems(problems, out, terminal)
    if problems.errors or not dataset:
        errors = problems.errors
        raise InputError(
            str(errors[0])
            if len(errors) == 1
            else f"The data has {len(errors):,} errors, listed above."
        )
    _draw(dataset, out)
    return dataset, report


def _describe(dataset: Dataset | None, problems: Problems) -> dict[str, Any]:
    report: dict[str, Any] = {"version": FORMAT_VERSION, "images": {}, "pixels": {}}
    if dataset:
        given = {split: [*own, *dataset.duplicates[split]] for split, own in dataset.splits.items()}
        everything = [example for examples in given.values() for example in examples]
        names, pixels = dataset.legend.names, dataset.count(everything)
        surviving = dataset.count(everything, surviving=True) / np.maximum(pixels, 1)
        report |= {
            "dataset": dataset.name,
            "source": dataset.source,
            "layout": dataset.layout,
            "encoding": dataset.legend.encoding,
            "synthetic": dataset.is_synthetic,
            "digest": dataset.digest,
            "size": str(dataset.intake.size),
            "bands": dataset.intake.bands,
            "images": {split: len(examples) for split, examples in given.items()},
            "pixels": dict(zip(names, pixels.tolist(), strict=True)),
            "ids": {each.name: each.id for each in dataset.legend.classes},
            "surviving": {name: surviving[at] for at, name in enumerate(names) if pixels[at]},
        }
        report["suggestions"] = _suggestions(report)
    return report | {"problems": [asdict(problem) for problem in problems]}


def _suggestions(report: Mapping[str, Any]) -> list[str]:
    advice = []
    if report["bands"] != 3:
        advice.append(
            f"Colour spaces mean nothing for {report['bands']} band(s). "
            "Try variant=rgb,rgb_lbp,rgb_edges,clahe, in which `rgb` is the bands as they are."
        )
    if report["images"]["train"] < _SMALL_TRAIN_SPLIT:
        advice.append(
            f"With {report['images']['train']} training images, try model=forest,fast. "
            f"A score on {report['images']['val']} val images is rough, so add folds=5."
        )
    if thin := [name for name, share in report["surviving"].items() if share < _LEAST_SURVIVAL]:
        advice.append(f"Much of {listed(thin)} is lost at {report['size']}. Try a larger `size`.")
    return advice


def _print_understanding(report: Mapping[str, Any], terminal: Terminal) -> None:
    splits = ", ".join(f"{count:,} {split}" for split, count in report["images"].items())
    terminal.say(f"Data: {report['dataset']} ({report['layout']})", "bold")
    terminal.say(f"Images: {splits}; {report['bands']} band(s); working size {report['size']}")
    terminal.say(f"Masks: {report['encoding']}")
    total = sum(report["pixels"].values())
    rows = [
        (
            name,
            str(report["ids"][name]),
            f"{pixels / total:.2%}",
            _percent(report["surviving"].get(name)),
        )
        for name, pixels in list(report["pixels"].items())[:_CLASSES_SHOWN]
    ]
    terminal.table(("class", "id", "pixels", f"kept at {report['size']}"), rows)
    if hidden := len(report["pixels"]) - len(rows):
        terminal.say(f"check.json has {hidden:,} more classes.")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _print_problems(problems: Problems, out: Path, terminal: Terminal) -> None:
    seen: Counter[str] = Counter()
    is_alone = len(problems.errors) == 1  # Then it is the message that the command ends with.
    shown = [each for each in problems if not (is_alone and each.level == "error")]
    for problem in sorted(shown, key=lambda each: (each.level == "error", each.kind)):
        seen[problem.kind] += 1
        if seen[problem.kind] <= _PROBLEMS_SHOWN_OF_A_KIND:
            style = "red" if problem.level == "error" else "yellow"
            terminal.say(f"{problem.level.capitalize()}: {problem}", style)
    for kind, count in seen.items():
        if (more := count - _PROBLEMS_SHOWN_OF_A_KIND) > 0:
            terminal.say(f"{out / _REPORT} lists {more:,} more of the kind '{kind}'.")


def _draw(dataset: Dataset, out: Path) -> None:
    """Pictures are kept in the cache, since drawing them takes longer than a repeated check."""
    legend = dataset.legend
    examples = evenly_spaced([each for own in dataset.splits.values() for each in own], _OVERLAYS)
    key = digest(
        dataset.digest, dataset.intake, legend.classes, [each.sample.name for each in examples]
    )
    sheet, balance = (dataset.cache.root / "pictures" / f"{key}-{at}.png" for at in range(2))
    if not (sheet.exists() and balance.exists()):
        cells = [
            (each.sample.name, figures.overlay(dataset.image(each), dataset.labels(each), legend))
            for each in examples
        ]
        with atomic(sheet) as partial:
            figures.draw_sheet(cells, 4, legend, partial)
        with atomic(balance) as partial:
            pixels = {split: dataset.count(own) for split, own in dataset.splits.items()}
            figures.draw_balance(pixels, legend.names, partial)
    shutil.copyfile(sheet, out / _SHEET)
    shutil.copyfile(balance, out / _BALANCE)
