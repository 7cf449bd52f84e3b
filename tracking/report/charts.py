"""The figures of a report. They are narrow enough for a phone and for a column of a paper.

Colours are Okabe and Ito's, which colour-blind readers can tell apart, and never stand alone.
"""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from ..statistics.noise import Interval
from .comparison import Comparison, Standing
from .palette import OKABE_ITO

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "segbench",
}
"""To be in force while figures are drawn and saved."""

_WIDTH = 4.6
_COLOURS = *OKABE_ITO[:6], "#555555"  # Their yellow is too pale for a line.
_MARKERS = "os^Dv<>PX"
_LOG_SCALE_FROM = 8
_CORNERS = (10, 7), (-10, 7), (10, -7), (-10, -7)
_NUMBER_SIDE = 9


class Curves(NamedTuple):
    title: str
    unit: str
    x: np.ndarray
    val: np.ndarray
    train: np.ndarray | None


def trade_off(comparison: Comparison, numbered: Sequence[Standing]) -> Figure:
    timed = [each for each in comparison.grid if each.latency is not None]
    colours = _assigned([each.entry.levels["variant"] for each in timed], _COLOURS)
    markers = _assigned([each.entry.levels["model"] for each in timed], _MARKERS)
    figure = _figure(3.7 + 0.2 * ((len(colours) + len(markers)) // 3))
    axes = figure.subplots()
    front = np.array([(each.latency, each.val.value) for each in comparison.front])
    keys = axes.step(*front.T, "--", where="post", c="#777777", lw=1, label="Pareto front")
    for each in timed:
        point, levels = (each.latency or 0, each.val.value), each.entry.levels
        colour = colours[levels["variant"]]
        axes.plot(*point, marker=markers[levels["model"]], c=colour, mec="white", ms=7, zorder=3)
        if each in numbered and each.val.is_bounded:
            axes.vlines(point[0], each.val.low, each.val.high, colour, lw=1, alpha=0.6)
        if each is comparison.recommended:
            keys += axes.plot(*point, "o", ms=13, mfc="none", mec="black", label="Recommended")
    latencies = [each.latency or 0 for each in timed]
    if max(latencies) > _LOG_SCALE_FROM * min(latencies):
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(f"Latency from {comparison.options.latency_from} (ms)")
    axes.set_ylabel(f"Val {comparison.ground.score_name}")
    axes.margins(0.08)
    _number(axes, [each for each in numbered if each.latency is not None])
    axes.grid()
    keys += [
        Line2D([], [], c=colour, lw=5, solid_capstyle="butt", label=name)
        for name, colour in colours.items()
    ]
    keys += [Line2D([], [], c="k", ls="", marker=m, label=name) for name, m in markers.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure


def intervals(rows: Sequence[tuple[str, Interval]], label: str, tolerance: float = 0) -> Figure:
    """Differences around zero. A filled dot is one whose interval leaves zero out."""
    figure, axes = _rows([name for name, _ in rows], label)
    for row, (_, each) in enumerate(rows):
        is_clear = each.low > 0 or each.high < 0
        colour = _COLOURS[0] if is_clear else "#666666"
        if each.is_bounded:
            axes.hlines(row, max(-1, each.low), min(1, each.high), colour)
        axes.plot(each.value, row, "o", c=colour, mfc=colour if is_clear else "white")
    axes.axvline(0, c="black", lw=0.8)
    if tolerance:
        axes.axvspan(-tolerance, 0, color=_COLOURS[1], alpha=0.25, lw=0, zorder=0)
    return figure


def stacked(names: Sequence[str], parts: Mapping[str, Sequence[float]], label: str) -> Figure:
    figure, axes = _rows(names, label, extra=0.4)
    left = np.zeros(len(names))
    shades = "#bbbbbb", _COLOURS[1], _COLOURS[0], "#222222"  # They differ in grey as well.
    for (part, widths), colour in zip(parts.items(), shades[-len(parts) :], strict=True):
        axes.barh(range(len(names)), widths, 0.7, left, color=colour, label=part)
        left += widths
    figure.legend(loc="outside lower center", ncols=4, handlelength=1)
    return figure


def heat_map(scores: np.ndarray, rows: Sequence[str], columns: Sequence[str], label: str) -> Figure:
    figure = _figure(1.1 + 0.38 * len(rows))
    axes = figure.subplots()
    mesh = axes.pcolormesh(scores, cmap="cividis", edgecolors="white")
    for (row, column), score in np.ndenumerate(scores):
        if not np.isnan(score):
            colour = "black" if np.asarray(mesh.norm(score)) > 0.55 else "white"
            axes.text(column + 0.5, row + 0.5, f"{score:.3f}", c=colour, ha="center", va="center")
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(columns) > 2 else {}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **slanted)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set(xlabel="Model", ylabel="Variant", title=label, ylim=(len(rows), 0), frame_on=False)
    return figure


def learning(curves: Sequence[Curves], top: float) -> Figure:
    """Up to four panels, on a scale that all such figures share."""
    rows = -(-len(curves) // 2)
    figure = _figure(0.35 + 1.9 * rows)
    keys = {}
    for index, each in enumerate(curves):
        axes = figure.add_subplot(rows, min(2, len(curves)), index + 1)
        (keys["val"],) = axes.plot(each.x, each.val, ".-", c=_COLOURS[0])
        if each.train is not None:
            (keys["train"],) = axes.plot(each.x, each.train, "--", c=_COLOURS[5])
            gap = axes.fill_between(each.x, each.val, each.train, color="#000000", alpha=0.1, lw=0)
            keys["gap"] = gap  # type: ignore[assignment]
        axes.set(title=_wrapped(each.title), xlabel=each.unit.capitalize(), ylim=(0, top))
        axes.set_ylabel("" if index % 2 else "mIoU")
        axes.locator_params(nbins=4)
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return figure


def _number(axes: Axes, standings: Sequence[Standing]) -> None:
    """Each rank goes to a corner of its point that is still free. In a crowd, the best get them."""
    axes.autoscale_view()
    points = [(each.latency or 0, each.val.value) for each in standings]
    centres = [axes.transData.transform(point) * 72 / axes.figure.dpi for point in points]
    taken = centres.copy()
    for each, point, centre in zip(standings, points, centres, strict=True):
        for corner in _CORNERS:
            if all(np.abs(centre + corner - other).max() > _NUMBER_SIDE for other in taken):
                taken.append(centre + corner)
                style: dict[str, Any] = {"size": 8, "ha": "center", "va": "center"}
                axes.annotate(str(each.rank), point, corner, textcoords="offset points", **style)
                break


def _figure(height: float) -> Figure:
    return Figure((_WIDTH, height), layout="constrained")


def _rows(names: Sequence[str], label: str, extra: float = 0) -> tuple[Figure, Axes]:
    wrapped = [_wrapped(name) for name in names]
    lines = max(name.count("\n") for name in wrapped)
    figure = _figure(0.7 + extra + len(names) * (0.26 + 0.12 * lines))
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), wrapped)
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
    axes.locator_params("x", nbins=4)
    axes.grid(axis="x")
    return figure, axes


def _wrapped(name: str) -> str:
    return textwrap.fill(name, 26, max_lines=4, placeholder=" …")


def _assigned(names: Sequence[str], styles: Sequence[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), itertools.cycle(styles)))
