"""Measurements to rows of Markdown. A verdict is always computed, from the median turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

Unit = Literal["seconds", "share", "score", "megabytes", "count"]

HEADER = (
    "| Work | Input | Peer | Ours | Theirs | Ratio or lead (range) | Target | Verdict |\n"
    "|---|---|---|--:|--:|--:|--:|---|"
)


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _times(ratio: float) -> str:
    return f"{_digits(ratio)}x"


_FORMATS: dict[Unit, Callable[[float], str]] = {
    "seconds": lambda value: f"{_digits(1000 * value)} ms" if value < 1 else f"{_digits(value)} s",
    "share": "{:.1%}".format,
    "score": "{:.3f}".format,
    "megabytes": "{:,.0f} MB".format,
    "count": "{:,.0f}".format,
}


@dataclass(frozen=True)
class Target:
    kind: Literal["faster", "ahead", "at least", "at most"]
    """`faster` bounds theirs over ours, and `ahead` ours less theirs. The others bound ours."""
    bound: float


@dataclass(frozen=True)
class Row:
    work: str
    input: str
    ours: Sequence[float]
    """One value for each turn."""
    target: Target | None = None
    peer: str = ""
    theirs: Sequence[float] = ()
    """The peer's values in the same turns."""
    unit: Unit = "seconds"

    @property
    def ratios(self) -> list[float]:
        return [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def leads(self) -> list[float]:
        return [ours - theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    def meets(self, target: Target) -> bool:
        match target.kind:
            case "faster":
                return median(self.ratios) >= target.bound
            case "ahead":
                return median(self.leads) >= target.bound
            case "at least":
                return median(self.ours) >= target.bound
            case "at most":
                return median(self.ours) <= target.bound

    def __str__(self) -> str:
        show = _FORMATS[self.unit]
        measured = [_with_range(self.ours, show), "", ""]
        if self.peer:
            measured = [show(median(self.ours)), show(median(self.theirs)), self._comparison()]
        return _line(self.work, self.input, self.peer, *measured, *self._verdict())

    def _comparison(self) -> str:
        if self.unit in ("seconds", "megabytes"):
            return _with_range(self.ratios, _times)
        return _with_range(self.leads, self._signed)

    def _verdict(self) -> tuple[str, str]:
        if not (target := self.target):
            return "", ""
        wanted = {"faster": f"{target.bound:.2g}x", "ahead": self._signed(target.bound)}.get(
            target.kind, f"{target.kind} {_FORMATS[self.unit](target.bound)}"
        )
        return wanted, "met" if self.meets(target) else "**MISS**"

    def _signed(self, value: float) -> str:
        return ("+" if value >= 0 else "") + _FORMATS[self.unit](value)


def failure(part: str, exit_code: int | None) -> str:
    return _line(f"Part `{part}`", f"exit code {exit_code}", *[""] * 5, "**FAILED**")


def _with_range(values: Sequence[float], show: Callable[[float], str]) -> str:
    spread = f" ({show(min(values))} to {show(max(values))})" if len(values) > 1 else ""
    return show(median(values)) + spread


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
