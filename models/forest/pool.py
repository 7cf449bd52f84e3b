"""The pool of random node tests that a tree draws its candidates from."""

import numpy as np

from .integrals import LONGEST_SIDE, NO_PLANE, TEST_FIELDS
from .planes import Layout, width

_SHARE_OF_DIFFERENCES = 0.5
_SHARE_CENTRED = 0.5
_SHARE_IN_ONE_WINDOW = 0.7


def draw_pool(layout: Layout, stage: int, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Tests that look at most `reach` cells away, as (tests, TEST_FIELDS)."""
    spans, count = layout.spans, layout.options.test_pool
    sources = [*(each.span for each in layout.families), spans.spreads, spans.position]
    sources += [spans.likelihoods, *([spans.maps] if stage else [])]
    # By its root, so that a wide family gets more tests without drowning the narrow ones.
    odds = np.sqrt([width(span) for span in sources])
    starts, stops = np.array([(span.start, span.stop) for span in sources]).T
    source = rng.choice(len(sources), count, p=odds / odds.sum())

    tests = np.empty((count, 2, TEST_FIELDS // 2), np.int32)
    tests[..., 0] = rng.integers(starts[source], stops[source], (2, count)).T
    tests[..., 1:] = _windows(2 * count, reach, rng).reshape(count, 2, 4)
    is_divergence = source == sources.index(spans.likelihoods)
    has_two_planes = tests[:, 0, 0] != tests[:, 1, 0]
    in_one_window = is_divergence | has_two_planes & (rng.random(count) < _SHARE_IN_ONE_WINDOW)
    tests[in_one_window, 1, 1:] = tests[in_one_window, 0, 1:]
    tests[~is_divergence & (rng.random(count) >= _SHARE_OF_DIFFERENCES), 1, 0] = NO_PLANE
    return tests.reshape(count, TEST_FIELDS)


def _windows(count: int, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Rectangles of every scale: top, left, bottom and right, as offsets."""
    scales = (1 + reach) ** np.sqrt(rng.random((count, 1))) - 1
    halves = np.minimum(scales * rng.uniform(0.2, 1, (count, 2)), LONGEST_SIDE // 2).round()
    centres = scales * rng.uniform(-1, 1, (count, 2)) * (rng.random((count, 1)) >= _SHARE_CENTRED)
    return np.hstack([centres.round() - halves, centres.round() + halves])
