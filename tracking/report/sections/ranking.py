"""Who is ahead, by how much, and which axis makes the difference."""

from collections.abc import Iterator

import numpy as np

from ...statistics.choice import SAME_SPEED
from ...statistics.effects import Effect
from ...statistics.noise import Interval
from .. import charts
from ..archive import Archive
from ..comparison import Comparison, Standing
from ..document import Block, Cell, Chart, Charts, Column, Table, Text

MOST_CHARTED = 24


def ranking(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    yield ranking_table(comparison)
    options, score = comparison.options, comparison.ground.score_name
    unbiased = (
        "Test had no part in it, and is the"
        if comparison.leader.test
        else "There is no test score, and so no"
    )
    yield Text(
        f"The choice uses val alone, which flatters the winner. {unbiased} "
        f"unbiased estimate. Recommended is the fastest within {options.tolerance:g} of the best; "
        f"latencies within {SAME_SPEED - 1:.0%} count as equal. Differences are paired by image, "
        "and their intervals hold for all pairs at once. Not distinguishable does not mean equal: "
        "read the interval."
    )
    shown, drawn = comparison.foremost(MOST_CHARTED), []
    if comparison.front:
        caption = f"Val {score} against latency, with 95% intervals. Numbers are ranks."
        drawn.append(Chart("trade_off", caption, charts.trade_off(comparison, shown)))
    if gaps := [(numbered(each), each.from_leader) for each in shown if each.from_leader]:
        caption = (
            f"Differences from the leader, {comparison.leader.name}. A filled dot's interval "
            "leaves out zero. The band is the tolerance."
        )
        figure = charts.intervals(gaps, f"Val {score} minus the leader's", options.tolerance)
        drawn.append(Chart("differences", caption, figure))
    yield Charts(drawn)


def effects(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    score, main = comparison.ground.score_name, comparison.effects(1)
    drawn = list(_heat_map(comparison))
    if main:
        largest = sorted(main, key=lambda each: -abs(each.interval.value))[:MOST_CHARTED]
        rows = [(_change(each), each.interval) for each in main if each in largest]
        caption = "What each change adds on average. A filled dot's interval leaves out zero."
        drawn.append(Chart("effects", caption, charts.intervals(rows, f"Change in val {score}")))
    if drawn:
        yield Charts(drawn)
    change = Column(f"Change in val {score}", "+z.3f")
    if main:
        yield _effects_table(comparison, main, change)
    if crossed := sorted(comparison.effects(2), key=lambda each: -abs(each.interval.value)):
        yield Table(
            "interactions",
            "Interactions: how much more the first change adds once the second is made. "
            "The 95% intervals hold together.",
            [Column("Change"), Column("Together with"), change, Column("Interaction")],
            [
                [_change(each), _change(each, 1), each.interval, _interaction(each.interval)]
                for each in crossed
            ],
        )


def numbered(standing: Standing) -> str:
    return f"{standing.rank}. {standing.name}"


def ranking_table(comparison: Comparison) -> Table:
    ground, ranked = comparison.ground, comparison.ranked
    floors = {split: ground.floor(split) for split in ground.tallies}
    by_column: dict[Column, list[Cell]] = {
        Column("Combination"): [
            *map(numbered, ranked),
            f"Always '{ground.classes[ground.commonest]}'",
        ],
        Column(f"Val {ground.score_name}", ".3f"): [*(each.val for each in ranked), floors["val"]],
        Column(f"Test {ground.score_name}", ".3f"): [
            *(each.test for each in ranked),
            floors.get("test"),
        ],
        Column("Latency (ms)", ",.1f"): [*(each.latency for each in ranked), None],
    }
    for title, gaps in (
        ("leader", [*(each.from_leader for each in ranked), None]),
        ("rgb", [*(each.from_baseline for each in ranked), None]),
    ):
        by_column[Column(f"Gap to {title}", "+z.3f")] = [*gaps]
        by_column[Column(f"Against {title}")] = [gap and gap.verdict for gap in gaps]
    filled = {key: cells for key, cells in by_column.items() if set(cells) != {None}}
    caption = "Means over seeds, with 95% intervals."
    if any(each.baseline for each in ranked):
        caption += " The rgb baseline is the same combination on rgb, or else the best on rgb."
    marked = comparison.recommended.rank - 1 if comparison.recommended else None
    return Table("ranking", caption, [*filled], [*zip(*filled.values(), strict=True)], marked)


def _effects_table(comparison: Comparison, main: list[Effect], change: Column) -> Table:
    def row(effect: Effect) -> list[Cell]:
        gain, slowdown = effect.interval, _slowdown(comparison, effect)
        return [_change(effect), gain, gain.verdict, slowdown, effect.matches]

    latency, pairs = Column("Change in latency", "+z.0%"), Column("Pairs", ".0f")
    return Table(
        "effects",
        "Each change, averaged over the pairs of combinations that differ in nothing else. "
        "The 95% intervals hold together.",
        [Column("Change"), change, Column("Verdict"), latency, pairs],
        [row(each) for each in main],
    )


def _heat_map(comparison: Comparison) -> Iterator[Chart]:
    variants, models = (
        list(dict.fromkeys(each.entry.levels[axis] for each in comparison.grid))
        for axis in ("variant", "model")
    )
    scores = np.full((len(variants), len(models)), np.nan)
    for each in reversed(comparison.ranked):
        levels = each.entry.levels
        scores[variants.index(levels["variant"]), models.index(levels["model"])] = each.val.value
    if scores.size > 1:
        label = f"Val {comparison.ground.score_name}"
        has_more = np.isfinite(scores).sum() < len(comparison.grid)
        caption = f"{label} by variant and model{', the best of each cell' if has_more else ''}."
        yield Chart("heat_map", caption, charts.heat_map(scores, variants, models, label))


def _change(effect: Effect, which: int = 0) -> str:
    axis, start, end = effect.changes[which]
    return f"{axis}: {start} to {end}"


def _slowdown(comparison: Comparison, effect: Effect) -> float | None:
    """The geometric mean of the pairs' ratios, less one."""
    latencies = [comparison.grid[position].latency for position in effect.weights]
    if not all(latencies):
        return None
    return float(np.expm1(np.log(np.array(latencies, float)) @ list(effect.weights.values())))


def _interaction(interval: Interval) -> str:
    if interval.verdict == "not distinguishable":
        return "no evidence"
    return "yes" if interval.covers_seeds else "seems so"
