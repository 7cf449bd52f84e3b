"""Time and size, and the summary tables of the thesis."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, median

from .. import charts
from ..archive import Archive
from ..comparison import Comparison, Standing
from ..document import Block, Cell, Chart, Charts, Column, Table
from ..timings import STAGES
from .ranking import MOST_CHARTED, numbered

_THESIS_IMAGES = 150
_COSTS = {
    "train_seconds": Column("Training (s)", ",.1f"),
    "peak_memory_mb": Column("Training memory (MB)", ",.0f"),
    "parameters": Column("Parameters", ",.0f"),
}
_SUMMARISED = {
    "val_accuracy": Column("Val accuracy", ".3f"),
    "val_loss": Column("Val loss", ".3f"),
    "val_miou": Column("Val mIoU", ".3f"),
    "train_seconds": Column("Training (s)", ",.1f"),
    "latency_ms": Column(f"Read and predict {_THESIS_IMAGES} images (s)", ",.2f"),
}


def costs(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    stages = dict(STAGES) if comparison.front else {}
    if comparison.options.latency_from == "memory":
        stages.pop("read_ms", None)
    if timed := [each for each in comparison.foremost(MOST_CHARTED) if each.latency is not None]:
        parts = {name: [each.entry.metrics[key] for each in timed] for key, name in stages.items()}
        figure = charts.stacked([*map(numbered, timed)], parts, "Time for one image (ms)")
        yield Charts([Chart("latency", "Where the time goes: each stage's median.", figure)])
    columns = {key: Column(f"{name.capitalize()} (ms)", ",.2f") for key, name in stages.items()}
    columns |= _COSTS
    yield Table(
        "costs",
        "Times for one image, warm and with no cache, and the cost of one training.",
        [Column("Combination"), *columns.values()],
        [[_as_timed(each), *map(each.entry.metrics.get, columns)] for each in comparison.ranked],
    )


def summary(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    by_model = defaultdict(list)
    for each in comparison.grid:
        by_model[each.entry.levels["model"]].append(each)
    rows: list[list[Cell]] = []
    for model, own in by_model.items():
        measured = [_values(own, key) for key in _SUMMARISED]
        for name, of in (("mean", fmean), ("median", median), ("minimum", min), ("maximum", max)):
            rows.append([f"{model}, {name}", *(of(each) if each else None for each in measured)])
    yield Table(
        "summary",
        f"Over each model's combinations. The last column is {_THESIS_IMAGES} times the median "
        "latency from file.",
        [Column("Model"), *_SUMMARISED.values()],
        rows,
    )


def _values(standings: list[Standing], key: str) -> list[float]:
    if key == "latency_ms":
        timed = [each.entry.metrics[key] for each in standings if each.latency is not None]
        return [_THESIS_IMAGES * latency / 1000 for latency in timed]
    return [each.entry.metrics[key] for each in standings if key in each.entry.metrics]


def _as_timed(standing: Standing) -> str:
    export = standing.entry.tags.get("segbench.timed_as")
    return numbered(standing) + (f", as {export}" if export else "")
