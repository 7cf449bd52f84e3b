"""`segbench time`: what each model costs on this machine, for a report to rank them by."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ...errors import InputError, SegbenchError
from ...preprocessing.dataset import evenly_spaced
from ...preprocessing.datasets.listing import is_image
from ...preprocessing.parallel import usable_cores
from ...preprocessing.sources import File
from ...preprocessing.text_files import read_json, write_json
from ...tracking.examples import example_image
from ...tracking.method import machine
from ..latency import medians, time_stages
from ..launcher import serving
from ..predictor import Predictor
from ..settings import make_folder
from ..terminal import Terminal
from ..workers.shares import Share
from .arguments import Arguments
from .jobs import find_inputs
from .options import TimeOptions
from .stored import EXPORT_RECORD, Stored, locate

FORMAT_VERSION = 1

_MOST_IMAGES = 8
_LEAST_PASSES = 20


def time(*models: Path | str, **settings: Any) -> dict[str, Any]:
    """Time each model from file to mask, and return what `segbench report --timings` reads."""
    options = Arguments(settings, TimeOptions.model_fields).parsed(TimeOptions)
    terminal = Terminal()
    threads, images = options.threads or usable_cores(), _images(options.images)
    if out := options.out and options.out.expanduser():
        out = out / "timings.json" if out.is_dir() or not out.suffix else out
        make_folder(out.parent)
    with ExitStack() as stack:
        located = [stack.enter_context(locate(model)) for model in models]
        rows = [_measure(stored, images, threads, options.seconds) for stored in located]
    timings = {"version": FORMAT_VERSION, "machine": machine(), "threads": threads, "models": rows}
    terminal.say(f"{timings['machine']}; {threads} thread(s)", "bold")
    terminal.table(
        ("model", "format", "median ms", "95% ms", "memory MB", "file MB"),
        [(str(model), *_cells(row)) for model, row in zip(models, rows, strict=True)],
        texts=2,
    )
    if out:
        write_json(out, timings)
        terminal.say(f"Wrote {out}, for `segbench report --timings`.")
    return timings


def _cells(row: dict[str, Any]) -> list[str]:
    figures = row["latency_ms"], row["p95_ms"], row["memory_mb"], row["bytes"] / 2**20
    return [row["format"], *(f"{figure:.1f}" for figure in figures)]


def _images(given: Path | None) -> list[Path]:
    if given is None:
        return []
    root, names = find_inputs(given.expanduser())
    if not (images := [root / name for name in names if is_image(name)]):
        raise InputError(f"{given} holds no image.")
    return evenly_spaced(images, _MOST_IMAGES)


def _measure(
    stored: Stored, images: Sequence[Path], threads: int, seconds: float
) -> dict[str, Any]:
    """In a process of its own, so that the threads and the memory are this model's alone."""
    manifest = stored.manifest
    with tempfile.TemporaryDirectory() as scratch:
        answer, made_up = Path(scratch, "answer.json"), Path(scratch, "image")
        if not images:
            made_up.write_bytes(example_image(manifest.intake, *manifest.typical_size))
        words = map(str, [answer, stored.folder, seconds, *(images or [made_up])])
        done = subprocess.run(
            [*serving(__name__), *words],
            env=os.environ | Share(threads).environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if not answer.exists():
            raise SegbenchError(f"Timing {stored.folder} failed: {done.stderr.strip()[-500:]}")
        measured = json.loads(answer.read_bytes())
    if "error" in measured:
        raise InputError(measured["error"])
    return _about(stored) | measured | {"bytes": stored.model_bytes}


def _about(stored: Stored) -> dict[str, Any]:
    """An export goes by its source's address, so it also says how it differs from that."""
    deployment, file = stored.manifest.deployment, stored.folder / EXPORT_RECORD
    record = read_json(file) if file.exists() else None
    return {
        "model_uri": stored.uri,
        "format": deployment.runtime,
        "postprocess": deployment.postprocess,
        "miou_change": record and record["miou"] - record["source_miou"],
    }


def serve() -> None:
    answer, folder, seconds, *images = sys.argv[1:]
    measured: dict[str, Any]
    try:
        predictor = Predictor.load(folder)
        for image in images:
            predictor(image, "never")  # This names the file, if one is bad.
        passes = time_stages(predictor, list(map(File, images)), float(seconds), _LEAST_PASSES)
        measured = medians(passes) | {
            "p95_ms": np.percentile(passes.sum(axis=1), 95),
            "memory_mb": psutil.Process().memory_info().rss / 2**20,
        }
    except InputError as error:
        measured = {"error": str(error)}
    Path(answer).write_text(json.dumps(measured), encoding="utf-8")
