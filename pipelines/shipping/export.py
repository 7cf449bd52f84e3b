"""`segbench export`: a folder that runs without TensorFlow, checked against its source on val."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, SegbenchError
from ...models.metrics import Scores
from ...preprocessing.text_files import read_json, write_json
from ...preprocessing.upkeep import cache_in_use
from ..conversion import convert
from ..deployment import DeploymentOptions, is_network
from ..hushing import hushed
from ..inference.manifest import MANIFEST, PLUGINS
from ..predictor import Predictor
from ..settings import make_folder
from ..terminal import Terminal
from .arguments import Arguments
from .class_matching import match_classes
from .description import TEST_VECTORS, describe
from .labelled import Labelled, read_splits
from .options import DATA_SETTINGS, POSTPROCESS_SETTINGS, ExportOptions
from .scoring import labelled_by, labeller_of
from .sharing import images_at_once
from .stored import EXPORT_RECORD, Stored, locate

FORMAT_VERSION = 1

_SETTINGS = (*ExportOptions.model_fields, *DATA_SETTINGS, *POSTPROCESS_SETTINGS)


def export(model: Path | str, out: Path | str | None = None, **settings: Any) -> dict[str, Any]:
    """Export a model, and return what export.json holds.

    If it loses more val mIoU than `max_loss`, `SegbenchError` is raised and nothing is written.
    """
    arguments, terminal = Arguments(settings | {"out": out}, _SETTINGS), Terminal()
    options = arguments.parsed(ExportOptions)
    folder = options.out.expanduser()
    _replaceable_files(folder)
    with locate(model) as stored, cache_in_use():
        deployment = _deployment(stored, options, arguments.among(POSTPROCESS_SETTINGS), terminal)
        given = arguments.among(DATA_SETTINGS)
        dataset = read_splits(stored.data_options(given), stored.fold_of(given))
        val = Labelled("val", dataset.splits["val"], dataset.legend)
        matched = match_classes(val, stored.manifest.classes)
        make_folder(folder.absolute().parent)
        with tempfile.TemporaryDirectory() as scratch:
            draft, source = Path(scratch), stored.load({}, images_at_once(), native=True)
            plugins = source.manifest.plugins_in_use(native=False)
            changes = {"exported_from": stored.uri, "plugins": plugins}
            manifest = source.manifest.model_copy(update=changes)
            with hushed():
                source = convert(replace(source, manifest=manifest), deployment, dataset, draft)
                exported = Predictor.load(draft, images_at_once())
                describe(exported, draft)
            record = {"version": FORMAT_VERSION, "model_uri": stored.uri}
            record |= {"format": deployment.runtime, "postprocess": deployment.postprocess}
            record |= _compare(source, exported, val, matched, terminal)
            _judge(record, options.max_loss, terminal)
            _publish(draft, record, folder)
    terminal.say(f"Wrote {folder}")
    return record


def _deployment(
    stored: Stored, options: ExportOptions, postprocessing: Mapping[str, Any], terminal: Terminal
) -> DeploymentOptions:
    manifest = stored.manifest
    if not is_network(manifest.model):
        if options.format or options.int8:
            terminal.say("A forest exports as its arrays, whatever --format and --int8 say.")
        return stored.deployment(postprocessing)
    if (stored.folder / EXPORT_RECORD).exists():
        source = manifest.exported_from or "the logged model"
        raise InputError(f"{stored.folder} is an export itself. Export {source} again.")
    studied = manifest.deployment.runtime if manifest.deployment.export_format else "onnx"
    runtime: str = options.format or studied
    if options.int8:
        runtime = f"{runtime.removesuffix('_int8')}_int8"
    deployment = stored.deployment({**postprocessing, "runtime": runtime})
    deployment.require(manifest.model)
    return deployment


def _compare(
    source: Predictor, exported: Predictor, val: Labelled, matched: np.ndarray, terminal: Terminal
) -> dict[str, Any]:
    before, after = (Scores.empty(len(source.ids)) for _ in range(2))
    agreeing = 0
    labellers = labeller_of(source), labeller_of(exported)
    with terminal.progress("Scoring on val", len(val.examples)) as bar:
        for truth, theirs, ours in labelled_by(labellers, val, matched):
            before.add(truth, theirs)
            after.add(truth, ours)
            agreeing += int(np.count_nonzero(theirs == ours))
            bar.advance(1)
    return {
        "val_images": len(val.examples),
        "source_miou": before.summary()["miou"],
        "miou": after.summary()["miou"],
        "agreement": agreeing / sum(example.size.area for example in val.examples),
    }


def _judge(record: Mapping[str, Any], max_loss: float, terminal: Terminal) -> None:
    loss = record["source_miou"] - record["miou"]
    terminal.say(
        f"On {record['val_images']:,} val images, the source has mIoU {record['source_miou']:.4f} "
        f"and the export ({record['format']}) {record['miou']:.4f}. "
        f"They agree on {record['agreement']:.3%} of pixels."
    )
    if loss > max_loss:
        raise SegbenchError(
            f"The export loses {100 * loss:.2f} mIoU points, and {100 * max_loss:g} are allowed, "
            "so nothing was written. Try another --format or no --int8, or accept the loss with "
            f"--max-loss {min(1, loss + 0.001):.3f}."
        )


def _replaceable_files(folder: Path) -> list[Path]:
    """An earlier export is replaced, and anything else of the user's never."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return []
    if not ((folder / EXPORT_RECORD).is_file() and (folder / MANIFEST).is_file()):
        raise InputError(f"{folder} exists and is not an export. Choose a new folder with --out.")
    known = set(read_json(folder / EXPORT_RECORD).get("files", ()))
    return [path for path in folder.iterdir() if path.name in known]


def _publish(draft: Path, record: dict[str, Any], folder: Path) -> None:
    record["bytes"] = Stored(draft).model_bytes
    record["files"] = sorted([EXPORT_RECORD, *(path.name for path in draft.iterdir())])
    write_json(draft / EXPORT_RECORD, record)
    for old in _replaceable_files(folder):
        (shutil.rmtree if old.name in (TEST_VECTORS, PLUGINS) else os.unlink)(old)
    folder.mkdir(exist_ok=True)
    for path in sorted(draft.iterdir()):
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.name)
