"""Intervals for any weighted sum of scores, over both seeds and images.

Seeds and groups of images are crossed random effects. The images' variance is a jackknife of the
weighted sum itself, which pairs the combinations image by image, and follows a mean of ratios where
a variance of per-image scores would not. docs/comparison.md has the formulas.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, logit, stdtrit

from .seeds import Variance, pools

RISK = 0.05
_MOST_STRETCH = 2

Weights = Mapping[int, float]
"""By the combination's position."""
Verdict = Literal["better", "worse", "seems better", "seems worse", "not distinguishable"]


@dataclass(frozen=True)
class Repeats:
    """One combination's score for each seed."""

    scores: np.ndarray
    without: np.ndarray
    """(seeds, groups): each score with one group of images left out."""
    training: Hashable
    """Equal for combinations that run the same trained models, and so have the same luck."""
    model: str = ""


@dataclass(frozen=True)
class Interval:
    """Its ends are infinite where a single group of images leaves their noise unknown."""

    value: float
    low: float
    high: float
    covers_seeds: bool

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.low)

    @property
    def verdict(self) -> Verdict:
        """Of a difference. Without the seeds' noise, it only ever seems so."""
        if self.low > 0:
            return "better" if self.covers_seeds else "seems better"
        if self.high < 0:
            return "worse" if self.covers_seeds else "seems worse"
        return "not distinguishable"


class Noise:
    def __init__(self, combinations: Sequence[Repeats]) -> None:
        self._combinations = combinations
        siblings = defaultdict(list)
        for each in combinations:
            if len(each.scores) > 1:
                siblings[each.training].append(each.scores)
        self._luck = {training: np.mean(own, axis=0) for training, own in siblings.items()}
        self._pools = pools(
            {training: Variance.of(luck) for training, luck in self._luck.items()},
            {each.training: each.model for each in combinations},
        )
        among = [_among_siblings(np.array(own)) for own in siblings.values() if len(own) > 1]
        self._among_siblings = Variance.pooled(among) if among else None

    def score(self, position: int) -> Interval:
        """On the logit scale, as a score near 0 or 1 can err further one way than the other."""
        plain = self.interval({position: 1})
        if not plain.is_bounded:
            return plain
        if not 0 < plain.value < 1:
            return replace(plain, low=max(0, plain.low), high=min(1, plain.high))
        value, reach = plain.value, np.array([plain.low, plain.high]) - plain.value
        ends = expit(logit(value) + reach / (value * (1 - value)))
        # Right at either end that scale has no bound, and would stretch the interval over all.
        low, high = ends.clip(*(value + _MOST_STRETCH * reach)).tolist()
        return replace(plain, low=low, high=high)

    def difference(self, position: int, other: int) -> Interval:
        """It holds together with those of all other pairs, so the pair may be picked afterwards."""
        return self.interval({position: 1, other: -1}, math.comb(len(self._combinations), 2))

    def interval(self, weights: Weights, family: int = 1) -> Interval:
        """One of `family` intervals that all hold at once, in 95% of studies (Bonferroni)."""
        terms = [(weight, self._combinations[position]) for position, weight in weights.items()]
        value = float(sum(weight * each.scores.mean() for weight, each in terms))
        without = np.sum([weight * each.without.mean(axis=0) for weight, each in terms], axis=0)
        covers_seeds = all(len(each.scores) > 1 for _, each in terms)
        if len(without) < 2 or np.isnan(without).any():
            return Interval(value, -math.inf, math.inf, covers_seeds)
        repeated = defaultdict(list)
        for weight, each in terms:
            if len(each.scores) > 1:
                repeated[each.training].append((weight, each))
        seeds, images = self._seed_variance(repeated), float(_jackknife(without))
        # How a seed fares on a particular image is in both variances, and must count only once.
        in_both = sum(map(_seed_by_image_variance, repeated.values()))
        # Each part keeps its own t (Banerjee). One t for their sum errs when seeds are few.
        level = 1 - RISK / family / 2
        by_seeds, by_images = stdtrit([seeds.freedom, len(without) - 1], level) ** 2
        reach = math.sqrt(
            by_seeds * seeds.value
            + by_images * images
            - min(by_seeds, by_images) * min(in_both, seeds.value, images)
        )
        return Interval(value, value - reach, value + reach, covers_seeds)

    def _seed_variance(self, repeated: Mapping[Hashable, list[tuple[float, Repeats]]]) -> Variance:
        """A split plot: each training's luck, and how its siblings differ from seed to seed."""
        # For each pool: the share of it that these weights draw, and the same from their own seeds.
        draws: dict[Variance, list[tuple[float, Variance]]] = defaultdict(list)
        for training, terms in repeated.items():
            luck, total = self._luck[training], sum(weight for weight, _ in terms)
            scale = 1 / math.sqrt(len(luck))
            own = Variance.of(scale * total * luck)
            draws[self._pools[training]].append(((scale * total) ** 2, own))
            if self._among_siblings and len(terms) > 1:
                apart = np.sum([weight * (each.scores - luck) for weight, each in terms], axis=0)
                spread = sum((weight - total / len(terms)) ** 2 for weight, _ in terms)
                draws[self._among_siblings].append((scale**2 * spread, Variance.of(scale * apart)))
        return Variance.summed([pool.drawn_by(own) for pool, own in draws.items()])


def _jackknife(without: np.ndarray) -> np.ndarray:
    return (without.shape[-1] - 1) * without.var(axis=-1)


def _seed_by_image_variance(terms: list[tuple[float, Repeats]]) -> float:
    without = np.sum([weight * each.without for weight, each in terms], axis=0)
    seeds = len(without)
    return float(_jackknife(without - without.mean(axis=0)).sum()) / (seeds - 1) / seeds


def _among_siblings(scores: np.ndarray) -> Variance:
    """What is left of (siblings, seeds) scores after each sibling's mean and each seed's."""
    left = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    siblings, seeds = scores.shape
    # Siblings often agree exactly, as two runtimes do, so each training counts for only one pair.
    return Variance(float((left**2).sum()) / (siblings - 1) / (seeds - 1), seeds - 1)
