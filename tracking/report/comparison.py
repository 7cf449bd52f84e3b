"""The combinations of one class scheme, ranked on val, with all that can be said of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ..options import ReportOptions
from ..statistics.choice import choose, pareto_front
from ..statistics.effects import BASELINE, Effect, effects
from ..statistics.noise import Interval, Noise
from .archive import Archive
from .entries import Entry, refusal
from .evidence import Evidence, Ground
from .timings import timed_on


@dataclass(eq=False)
class Standing:
    entry: Entry
    position: int
    """In the order of the study's grid."""
    val: Interval
    test: Interval | None
    latency: float | None
    class_iou: np.ndarray
    rank: int = 0
    from_leader: Interval | None = None
    baseline: "Standing | None" = None
    from_baseline: Interval | None = None

    @property
    def name(self) -> str:
        return self.entry.name


class Comparison:
    def __init__(self, archive: Archive, entries: Sequence[Entry], options: ReportOptions) -> None:
        self.options, self.ground = options, Ground.read(archive, entries[0])
        self.machines = sorted({timed_on(each) for each in entries if "latency_ms" in each.metrics})
        evidence = {split: self._read(archive, entries, split) for split in self.ground.tallies}
        noise = {split: Noise([each.repeats for each in own]) for split, own in evidence.items()}
        self._noise = noise["val"]
        self.grid = [
            Standing(
                entry,
                position,
                noise["val"].score(position),
                noise["test"].score(position) if "test" in noise else None,
                self._latency(entry),
                evidence["val"][position].class_iou,
            )
            for position, entry in enumerate(entries)
        ]
        self.ranked = sorted(self.grid, key=lambda each: -each.val.value)
        self.leader = self.ranked[0]
        self._pair()
        self._choose()

    def difference(self, one: Standing, other: Standing) -> Interval:
        return self._noise.difference(one.position, other.position)

    def effects(self, order: int) -> list[Effect]:
        return effects([each.entry.levels for each in self.grid], self._noise, order)

    def foremost(self, count: int) -> list[Standing]:
        """The best few by rank, always with the recommended one."""
        first = sorted(self.ranked, key=lambda each: each is not self.recommended)[:count]
        return sorted(first, key=lambda each: each.rank)

    @property
    def scheme(self) -> str | None:
        """The value of `classes`, where that is an axis."""
        axes = self.leader.entry.axes
        return str(axes["classes"]) if "classes" in axes else None

    def rows(self) -> list[dict[str, Any]]:
        """Those of results.csv, best first, with the statistics after them."""
        return [
            each.entry.result.row()
            | {"name": each.name, "rank": each.rank, "seeds": len(each.entry.repeats)}
            | {"recommended": each is self.recommended, "on_pareto_front": each in self.front}
            | _columns("val_score", each.val)
            | _columns("test_score", each.test)
            | _columns("from_leader", each.from_leader)
            | {"against_leader": each.from_leader.verdict if each.from_leader else "leader"}
            | {"baseline": each.baseline and each.baseline.name}
            | _columns("from_baseline", each.from_baseline)
            | {"against_baseline": each.from_baseline and each.from_baseline.verdict}
            | {"commonest_class_val_score": self.ground.floor("val")}
            | {"run_id": each.entry.run.info.run_id, "study_id": each.entry.study.info.run_id}
            for each in self.ranked
        ]

    def _read(self, archive: Archive, entries: Sequence[Entry], split: str) -> list[Evidence]:
        found = [Evidence.read(archive, entry, split, self.ground.measure) for entry in entries]
        for entry, evidence in zip(entries, found, strict=True):
            # A working size of its own changes an image's pixels, and so is no sign of a mix-up.
            is_standard = entry.tags["segbench.protocol"] == "standard"
            sizes = [each.repeats.without.shape[1] for each in (found[0], evidence)]
            if sizes[0] != sizes[1] or (is_standard and evidence.truth != found[0].truth):
                raise refusal(entries[0], entry, f"the names or the groups of their {split} images")
        return found

    def _latency(self, entry: Entry) -> float | None:
        if len(self.machines) > 1 or "latency_ms" not in entry.metrics:
            return None
        is_read = self.options.latency_from == "file"
        return entry.metrics["latency_ms"] - (0 if is_read else entry.metrics["read_ms"])

    def _pair(self) -> None:
        """A baseline is the same combination on plain RGB, or failing that the best on RGB."""
        plain = [each for each in self.ranked if each.entry.levels["variant"] == BASELINE]
        twins = {tuple(each.entry.levels.values())[1:]: each for each in reversed(plain)}
        for rank, each in enumerate(self.ranked, start=1):
            each.rank = rank
            if each is not self.leader:
                each.from_leader = self.difference(each, self.leader)
            if plain and each.entry.levels["variant"] != BASELINE:
                each.baseline = twins.get(tuple(each.entry.levels.values())[1:], plain[0])
                each.from_baseline = self.difference(each, each.baseline)

    def _choose(self) -> None:
        scores = [each.val.value for each in self.grid]
        latencies = [each.latency for each in self.grid]
        self.front = [self.grid[at] for at in pareto_front(scores, latencies)]
        if self.options.max_latency_ms and not self.front:
            raise InputError(
                "`max_latency_ms` needs latencies from one machine, and these studies have none. "
                "Time their models with `segbench time`, and give its file as --timings."
            )
        choice = choose(scores, latencies, self.options)
        self.recommended = self.grid[choice.chosen] if choice else None
        self.best_allowed = self.grid[choice.best] if choice else None


def _columns(name: str, interval: Interval | None) -> dict[str, float | None]:
    bounded = interval if interval and interval.is_bounded else None
    return {
        name: interval.value if interval else None,
        f"{name}_low": bounded.low if bounded else None,
        f"{name}_high": bounded.high if bounded else None,
    }
