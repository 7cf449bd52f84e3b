"""A study's table of results: one row for each combination."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

COUNTS_VERSION = 1
"""Of confusion_<split>.npz, which a final writes and a report reads."""
METRICS = (
    *("train_miou", "val_miou", "val_accuracy", "val_mean_accuracy", "val_loss"),
    *("test_miou", "test_accuracy", "test_mean_accuracy"),
    *("train_seconds", "preprocess_ms", "inference_ms", "latency_ms", "parameters"),
)


@dataclass
class Result:
    axes: dict[str, Any]
    metrics: dict[str, float] = field(default_factory=dict)
    model_uri: str | None = None
    error: str | None = None

    def row(self) -> dict[str, Any]:
        """What was not measured is None. The fixed columns come first, whatever the axes."""
        measured: dict[str, Any] = {name: self.metrics.get(name) for name in METRICS}
        measured["parameters"] = measured["parameters"] and round(measured["parameters"])
        return {
            "variant": None,
            "model": None,
            **measured,
            "model_uri": self.model_uri,
            **self.axes,
            "val_objective": self.metrics.get("val_objective"),
        }


def write_results(results: Sequence[Result], path: Path) -> None:
    write_rows([result.row() for result in results], path)


def write_rows(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    write_csv([rows[0], *([row[key] for key in rows[0]] for row in rows)], path)


def write_csv(rows: Iterable[Iterable[Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(inert, row) for row in rows)


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the mark that keeps it text."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
