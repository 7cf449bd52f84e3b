"""The variance between seeds, pooled over all the combinations that can share it."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

_DOUBT = 0.05
_FREEDOM_TO_TELL = 6
_ORDINARY_EXCESS = 2
_TINY = 1e-18


@dataclass(frozen=True, eq=False)
class Variance:
    value: float
    freedom: float
    """Its degrees of freedom."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Variance":
        return cls(float(values.var(ddof=1)), len(values) - 1)

    @classmethod
    def pooled(cls, parts: Sequence["Variance"]) -> "Variance":
        freedom = sum(each.freedom for each in parts)
        return cls(sum(each.value * each.freedom for each in parts) / freedom, freedom)

    @classmethod
    def summed(cls, parts: Sequence["Variance"]) -> "Variance":
        """Of independent parts, with Satterthwaite's degrees of freedom."""
        total = sum(each.value for each in parts)
        spread = sum(each.value**2 / each.freedom for each in parts)
        return cls(total, total**2 / spread if spread else 1)

    def drawn_by(self, users: Sequence[tuple[float, "Variance"]]) -> "Variance":
        """These shares of a pool, but never less than what their users' own seeds show.

        With two or three seeds no test can spot one unsteady combination, and the pool would let
        its luck pass for merit. The further it outgrows the pool, the less the pool knows of it.
        """
        pooled = self.value * sum(share for share, _ in users)
        own = Variance.summed([variance for _, variance in users])
        if own.value <= pooled:
            return Variance(pooled, self.freedom)
        trust = min(1, _ORDINARY_EXCESS * pooled / own.value)
        return Variance(own.value, max(own.freedom, trust * self.freedom))


def pools(
    variances: Mapping[Hashable, Variance], models: Mapping[Hashable, str]
) -> dict[Hashable, Variance]:
    """For each training, the widest pool whose variances are alike: all, its model's, or its own.

    One pool for all would let a steady forest hide the noise of the networks beside it.
    """
    by_model = defaultdict(list)
    for training, variance in variances.items():
        by_model[models[training]].append(variance)
    pooled = {model: Variance.pooled(own) for model, own in by_model.items()}
    alike = {model: _are_alike(own) for model, own in by_model.items()}
    everything = list(variances.values())
    can_tell = sum(each.freedom for each in everything) >= _FREEDOM_TO_TELL
    if can_tell and _are_alike(everything) and _are_alike(list(pooled.values())):
        return dict.fromkeys(variances, Variance.pooled(everything))
    return {
        training: pooled[models[training]] if alike[models[training]] else variance
        for training, variance in variances.items()
    }


def _are_alike(variances: Sequence[Variance]) -> bool:
    """Bartlett's test. SciPy's takes samples, and so cannot compare variances that are pooled."""
    if len(variances) < 2:
        return True
    values = np.array([each.value for each in variances]) + _TINY
    freedom = np.array([each.freedom for each in variances])
    statistic = freedom @ np.log(np.average(values, weights=freedom) / values)
    correction = 1 + (np.sum(1 / freedom) - 1 / freedom.sum()) / (3 * (len(values) - 1))
    return bool(chdtrc(len(values) - 1, max(0, statistic / correction)) > _DOUBT)
