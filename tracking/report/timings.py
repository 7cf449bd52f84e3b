"""Latencies that `segbench time` measured, in place of a study's own."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, NonNegativeFloat, PositiveFloat, ValidationError

from ...errors import InputError, refuse_newer_format
from ...preprocessing.text_files import read_json
from .archive import json_tag
from .entries import Entry

FORMAT_VERSION = 1
STAGES = {
    "read_ms": "reading",
    "preprocess_ms": "preprocessing",
    "inference_ms": "inference",
    "postprocess_ms": "postprocessing",
}

_MIOU = {"measure": "miou", "classes": []}


class _Timing(BaseModel, allow_inf_nan=False):
    model_uri: str | None
    format: str
    postprocess: str | None = None
    miou_change: float | None = None
    """What an export gained on val against its source."""
    latency_ms: PositiveFloat
    read_ms: NonNegativeFloat
    preprocess_ms: NonNegativeFloat
    inference_ms: NonNegativeFloat
    postprocess_ms: NonNegativeFloat


class _Timings(BaseModel):
    version: int
    machine: str
    threads: int
    models: list[_Timing]


def take_timings(path: Path, entries: Sequence[Entry]) -> None:
    """Each combination gets its own runtime's if that is an axis, or else its fastest export's."""
    timings = _read(path)
    for entry in entries:
        uris = {final.data.tags.get("segbench.model_uri") for final in entry.finals}
        uris = (uris | {entry.tags["segbench.model_uri"]}) - {None}
        for name in ("latency_ms", *STAGES):
            entry.metrics.pop(name, None)
        entry.tags["segbench.timed_on"] = f"{timings.machine}, with {timings.threads} thread(s)"
        if own := [each for each in timings.models if each.model_uri in uris]:
            _take(own, entry)
    if not any("latency_ms" in entry.metrics for entry in entries):
        raise InputError(f"{path} times no model of these studies. Name the study that it is of.")


def timed_on(entry: Entry) -> str:
    return entry.tags.get("segbench.timed_on") or entry.tags.get("segbench.machine", "unknown")


def _take(timings: Sequence[_Timing], entry: Entry) -> None:
    """An export's time comes with what it costs in score, or int8 would seem free."""
    alike = [
        each for each in timings if each.postprocess in (None, entry.params.get("postprocess"))
    ]
    as_scored = [each for each in alike if each.format == entry.axes.get("runtime")]
    fastest = min(as_scored or alike or timings, key=lambda each: each.latency_ms)
    entry.metrics |= fastest.model_dump(include={"latency_ms", *STAGES})
    entry.tags["segbench.timed_as"] = fastest.format
    if not alike:
        entry.tags["segbench.timed_as"] += f" with postprocess={fastest.postprocess}"
    elif json_tag(entry.run, "segbench.objective") == _MIOU and not entry.runtime.endswith("_int8"):
        entry.export_change = None if fastest.format == entry.runtime else fastest.miou_change


def _read(path: Path) -> _Timings:
    content = read_json(path)
    version = content.get("version") if isinstance(content, dict) else None
    if isinstance(version, int):
        refuse_newer_format(path, "timings", version, FORMAT_VERSION)
    try:
        return _Timings.model_validate(content)
    except ValidationError as failure:
        error = failure.errors()[0]
        where = ".".join(map(str, error["loc"])) or "its content"
        raise InputError(
            f"{path} is not what `segbench time` writes ({where}: {error['msg']}). Time again."
        ) from None
