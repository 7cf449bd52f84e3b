"""`segbench evaluate`: score a model, or another tool's masks, on labelled data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...preprocessing.labels.classes import IGNORED
from ...preprocessing.options import DataOptions
from ...preprocessing.text_files import write_json
from ...preprocessing.upkeep import cache_in_use
from ..assessment import images_digest
from ..settings import make_folder
from ..terminal import Terminal
from .arguments import Arguments
from .class_matching import match_classes
from .foreign_masks import ForeignMasks
from .labelled import Labelled, choose_split, read_all
from .options import DATA_SETTINGS, POSTPROCESS_SETTINGS, EvaluateOptions, TilingOptions
from .scoring import Labeller, Tally, labelled_by, labeller_of
from .sharing import images_at_once
from .stored import is_model, locate

FORMAT_VERSION = 1

_SETTINGS = (
    *EvaluateOptions.model_fields,
    *TilingOptions.model_fields,
    *DATA_SETTINGS,
    *POSTPROCESS_SETTINGS,
)
_COLUMNS = {"iou": "IoU", "dice": "Dice", "boundary_iou": "boundary IoU", "accuracy": "accuracy"}


class _Candidate(NamedTuple):
    data: Labelled
    names: Sequence[str]
    matched: np.ndarray
    label: Labeller


def evaluate(model: Path | str, **settings: Any) -> dict[str, Any]:
    """Score a model or a folder of masks, and return what metrics.json holds."""
    arguments, terminal = Arguments(settings, _SETTINGS), Terminal()
    options = arguments.parsed(EvaluateOptions)
    if out := options.out and options.out.expanduser():
        make_folder(out)
    with cache_in_use():
        prepare = _of_a_model if is_model(model) else _of_masks
        data, names, matched, label = prepare(model, arguments, terminal)
    if not data.present:
        raise InputError(f"Every pixel of {data.split} is ignored, so there is nothing to score.")
    tally = Tally(names)
    with terminal.progress("Scoring", len(data.examples)) as bar:
        for truth, predicted in labelled_by([label], data, matched):
            tally.add(truth, predicted)
            bar.advance(1)
    about = {"model": str(model), "split": data.split, "images": len(data.examples)}
    metrics = {"version": FORMAT_VERSION} | about | tally.metrics()
    _print(metrics, terminal)
    if out:
        write_json(out / "metrics.json", metrics)
        terminal.say(f"Wrote {out / 'metrics.json'}")
    return metrics


def _of_a_model(model: Path | str, arguments: Arguments, terminal: Terminal) -> _Candidate:
    given, wanted = arguments.among(DATA_SETTINGS), arguments.parsed(EvaluateOptions).split
    tiles = arguments.parsed(TilingOptions).tiles
    with locate(model) as stored:
        everything, manifest = read_all(stored.data_options(given), terminal), stored.manifest
        is_own = images_digest(everything.examples) == manifest.digests.get("images")
        was_split = is_own or stored.is_trained_on(given)
        data = choose_split(everything, wanted, was_split, stored.fold_of(given))
        found = images_digest(data.examples)
        if is_own and manifest.digests.get(data.split, found) != found:
            raise InputError(
                f"These are the model's own images, split in another way, so this {data.split} "
                "split may hold some that it learned from. Name the logged model with no data "
                "settings, or pass the study's --data-seed and --group where you ran the study."
            )
        matched = match_classes(data, manifest.classes)
        predictor = stored.load(arguments.among(POSTPROCESS_SETTINGS), images_at_once())
    names = [each.name for each in manifest.classes]
    for theirs, label in zip(data.legend.names, matched, strict=False):
        if label != IGNORED and theirs != names[label]:
            terminal.say(f"The data's '{theirs}' is scored as the model's '{names[label]}'.")
    return _Candidate(data, names, matched, labeller_of(predictor, tiles))


def _of_masks(folder: Path | str, arguments: Arguments, terminal: Terminal) -> _Candidate:
    if not arguments.among(("data", "dataset")):
        raise InputError(
            f"{folder} is not a model. To score its masks, name the truth with --data."
        )
    if unusable := arguments.among((*POSTPROCESS_SETTINGS, "tiles")):
        raise InputError(f"{folder} holds masks, but `{min(unusable)}` needs a model.")
    options, wanted = arguments.parsed(DataOptions), arguments.parsed(EvaluateOptions).split
    data = choose_split(read_all(options, terminal), wanted, was_split=False)
    masks = ForeignMasks(Path(folder).expanduser(), data)
    terminal.say(f"The masks in {folder} are read as {masks.encoding}.")
    unchanged = np.array([*range(len(data.legend.classes)), IGNORED], np.int32)
    return _Candidate(data, data.legend.names, unchanged, masks)


def _print(metrics: Mapping[str, Any], terminal: Terminal) -> None:
    means = {**metrics, "iou": metrics["miou"], "accuracy": metrics["mean_accuracy"]}
    rows = [
        (name, *(f"{scores[measure]:.3f}" for measure in _COLUMNS))
        for name, scores in (*metrics["classes"].items(), ("(mean)", means))
    ]
    terminal.table(("class", *_COLUMNS.values()), rows)
    terminal.say(
        f"On {metrics['images']:,} images ({metrics['split']}): mIoU {metrics['miou']:.4f}, "
        f"pixel accuracy {metrics['accuracy']:.4f}",
        "bold",
    )
