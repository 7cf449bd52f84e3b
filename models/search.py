"""Search spaces, as plain data: what tuning may try for each setting."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import BaseModel, model_validator

from .options import OPTIMIZER_DEFAULTS


class Range(BaseModel, frozen=True, allow_inf_nan=False, extra="forbid"):
    low: float
    high: float
    log: bool = False
    whole: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must not exceed `high`, and must be above 0 on a log scale")
        return self


Candidates = Range | tuple[Any, ...]
Space = Mapping[str, Candidates | Callable[[Mapping[str, Any]], Candidates]]
"""Settings in the order of drawing. A function is given the settings as they stand so far."""


def _learning_rates(settings: Mapping[str, Any]) -> Range:
    usual, _ = OPTIMIZER_DEFAULTS[settings["optimizer"]]
    return Range(low=usual / 6, high=usual * 5, log=True)


def _weight_decays(settings: Mapping[str, Any]) -> Candidates:
    if settings["optimizer"] == "adam":  # With decoupled decay it would be AdamW.
        return (0.0,)
    most = 1e-2 if settings["optimizer"] == "sgd" else 0.3
    return Range(low=most / 1000, high=most, log=True)


NETWORK_SPACE: Space = {
    "optimizer": tuple(OPTIMIZER_DEFAULTS),
    "learning_rate": _learning_rates,
    "weight_decay": _weight_decays,
    "dropout": Range(low=0.0, high=0.3),
}

FOREST_SPACE: Space = {
    "tree_samples": Range(low=4000, high=32_000, log=True, whole=True),
    "leaf_samples": Range(low=1, high=12, log=True, whole=True),
    "class_balance": Range(low=0.0, high=1.0),
    "reach": Range(low=0.04, high=0.6, log=True),
    "experts": ("mixture", "product"),
    "discriminant": Range(low=0.0, high=0.6),
    "edge_smoothing": Range(low=0.2, high=4.0, log=True),
}
