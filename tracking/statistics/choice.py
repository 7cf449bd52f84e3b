"""Which combination to recommend, from val scores and latencies alone."""

from collections.abc import Sequence
from typing import NamedTuple

from ..options import ReportOptions

SAME_SPEED = 1.05
"""Latencies this close are within the noise of timing, and not worth any score."""


class Choice(NamedTuple):
    """Positions of combinations."""

    chosen: int
    best: int
    """The highest score under the limit on latency."""


def choose(
    scores: Sequence[float], latencies: Sequence[float | None], options: ReportOptions
) -> Choice | None:
    """The fastest whose score is within the tolerance of the best. None if all are too slow.

    It is the measured gap that must be small. A test that fails to tell two combinations apart
    says nothing for either, and would favour the faster one the less data there is.
    """
    timed = {at: latency for at, latency in enumerate(latencies) if latency is not None}
    limit = options.max_latency_ms
    allowed = [at for at in timed if timed[at] <= limit] if limit else range(len(scores))
    if not allowed:
        return None
    best = max(allowed, key=scores.__getitem__)
    if best not in timed:
        return Choice(best, best)
    close = [at for at in allowed if at in timed and scores[best] - scores[at] <= options.tolerance]
    fastest = min(timed[at] for at in close)
    as_fast = [at for at in close if timed[at] <= SAME_SPEED * fastest]
    return Choice(max(as_fast, key=scores.__getitem__), best)


def pareto_front(scores: Sequence[float], latencies: Sequence[float | None]) -> list[int]:
    """Those that score higher than all that are faster, fastest first."""
    front: list[int] = []
    timed = [(ms, -scores[at], at) for at, ms in enumerate(latencies) if ms is not None]
    for *_, at in sorted(timed):
        if not front or scores[at] > scores[front[-1]]:
            front.append(at)
    return front
