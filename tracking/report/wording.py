"""A comparison in words that anyone can act on."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...preprocessing.problems import listed
from ..statistics.noise import Interval
from .comparison import Comparison, Standing
from .entries import Entry

_FEW_GROUPS = 20
_FEW_GROUPS_OF_A_CLASS = 3


def recommendation(comparison: Comparison) -> tuple[str, str]:
    """Two sentences: what to use, and how sure that is."""
    chosen, best = comparison.recommended, comparison.best_allowed
    if not chosen or not best:
        limit, fastest = comparison.options.max_latency_ms, comparison.front[0]
        return (
            f"No combination takes {limit:g} ms or less for an image, so none is recommended.",
            f"The fastest is {fastest.name}, at {fastest.latency:,.1f} ms.",
        )
    facts = [f"val {comparison.ground.score_name} {spoken(chosen.val, '95% interval ')}"]
    facts += [f"test {spoken(chosen.test)}"] if chosen.test else []
    if chosen.latency is not None:
        facts.append(f"{chosen.latency:,.1f} ms an image from {comparison.options.latency_from}")
    why = _as_best(comparison, best) if chosen is best else _as_faster(comparison, chosen, best)
    return f"Use {chosen.name}: {', '.join(facts)}.", f"{why}."


def spoken(interval: Interval, lead: str = "") -> str:
    ends = f" ({lead}{interval.low:.3f} to {interval.high:.3f})" if interval.is_bounded else ""
    return f"{interval.value:.3f}{ends}"


def cautions(comparison: Comparison) -> Iterator[str]:
    """What a reader must know before trusting the numbers."""
    entries, leader = [each.entry for each in comparison.grid], comparison.leader
    if leader.entry.tags["segbench.synthetic"] == "true":
        yield "These scenes are generated, and say nothing about real images. Set data=DIR."
    if (protocol := leader.entry.tags["segbench.protocol"]) != "standard":
        yield f"Scored by a source's protocol ({protocol}): rank with no other study."
    if not all(each.val.covers_seeds for each in comparison.grid):
        yield "With one seed, the intervals cover only the choice of images. Try seeds=3."
    yield from _thin_evidence(comparison)
    measured = (entry.finals[0].data.metrics for entry in entries)
    held = {metrics["curve/images"] for metrics in measured if "curve/images" in metrics}
    if len(held) > 1:
        yield (
            f"Some forests learned from {min(held):,.0f} images and others from {max(held):,.0f}, "
            "which favours those with fewer channels. Raise `forest_mb` or `minutes`."
        )
    judged, ground = comparison.recommended or leader, comparison.ground
    if judged.val.value <= ground.floor("val") or 0 < judged.val.low <= ground.floor("val"):
        yield (
            f"{judged.name} is not clearly better than always predicting "
            f"'{ground.classes[ground.commonest]}', which scores {ground.floor('val'):.3f}."
        )
    if len(comparison.machines) > 1:
        yield (
            f"Latency is left out, because it is from several machines: "
            f"{'; '.join(comparison.machines)}. Time all on one with `segbench time`."
        )
    elif untimed := [each.name for each in comparison.grid if each.latency is None]:
        scheme = f" for classes={comparison.scheme}" if comparison.scheme else ""
        yield f"Not timed{scheme}, and so never chosen for speed: {listed(untimed)}."
    yield from _exports(entries)
    if len({entry.study.info.run_id for entry in entries if "minutes" in entry.params}) > 1:
        yield "These studies trained by the clock, so one that had a busier machine learned less."
    if len({entry.tags.get("segbench.code") for entry in entries}) > 1:
        yield "These studies were run with different versions of segbench's code."


def _exports(entries: Sequence[Entry]) -> Iterator[str]:
    if largest := round(max((each.export_change or 0 for each in entries), key=abs), 3):
        yield (
            "Val scores include what each timed export gained or lost against its source, up to "
            f"{largest:+.3f}. Test and class scores are the source's."
        )
    runtimes = [
        (each.tags.get("segbench.timed_as"), each.runtime)
        for each in entries
        if each.export_change is None
    ]
    if others := sorted({timed for timed, scored in runtimes if timed and timed != scored}):
        yield f"Timed as {listed(others)}, but not scored so. Check with `segbench evaluate`."


def _thin_evidence(comparison: Comparison) -> Iterator[str]:
    ground = comparison.ground
    groups = len(ground.tallies["val"].true)
    unit = "image" if groups == ground.images["val"] else "group"
    if not comparison.leader.val.is_bounded:
        yield f"The val score rests on one {unit}, so it has no interval. Try folds=5."
    elif groups < _FEW_GROUPS:
        advice = "" if "folds" in comparison.leader.entry.params else " Try folds=5."
        yield f"Val has only {groups} {unit}s, so only a large difference can show.{advice}"
    holding = ground.groups_with()
    scored = ground.measure.labels or np.flatnonzero(holding).tolist()
    rare = [ground.classes[at] for at in scored if holding[at] < _FEW_GROUPS_OF_A_CLASS]
    if rare and groups >= _FEW_GROUPS_OF_A_CLASS:
        yield f"In only one or two val {unit}s, and so barely measured: {listed(rare)}."


def _as_best(comparison: Comparison, best: Standing) -> str:
    limit = comparison.options.max_latency_ms
    rivals = [
        each
        for each in comparison.ranked
        if each is not best and (not limit or (each.latency or np.inf) <= limit)
    ]
    within = f" within {limit:g} ms" if limit else ""
    gaps = {each.name: comparison.difference(best, each) for each in rivals}
    claim = "It has the highest val score" if rivals else "It is the only combination"
    if not all(each.covers_seeds for each in (best.val, *gaps.values())):
        certain = ", so no winner is certain" if rivals else ""
        return f"{claim}{within}, but with one seed training noise is unmeasured{certain}"
    if alike := [name for name, gap in gaps.items() if gap.verdict != "better"]:
        return f"{claim}{within}, but is not distinguishable from {listed(alike, 3)}"
    return f"{claim}{within}" + (", and is better than every other" if rivals else "")


def _as_faster(comparison: Comparison, chosen: Standing, best: Standing) -> str:
    assert chosen.latency is not None and best.latency is not None
    gap, options = comparison.difference(best, chosen), comparison.options
    within = f" within {options.max_latency_ms:g} ms" if options.max_latency_ms else ""
    claim = (
        f"It takes {1 - chosen.latency / best.latency:.0%} less time than the best{within}, "
        f"{best.name}, and is {gap.value:.3f} behind, inside the tolerance of {options.tolerance:g}"
    )
    if not gap.covers_seeds:
        return f"{claim}; with one seed training noise is unmeasured, so that gap is not certain"
    if gap.high <= options.tolerance:
        return f"{claim} even at the far end of its interval"
    reach = f"as large as {min(1, gap.high):.3f}" if gap.is_bounded else "of any size"
    return f"{claim}; that is no proof of a tie, as the true gap could be {reach}"
