"""All that a forest learns: stages of trees that each refine the last, and what advises them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any, NamedTuple, Self

import numpy as np

from .discriminant import Discriminant
from .experts import Expert, Tally, normalised
from .integrals import COARSE, Integrals
from .planes import Layout
from .prior import Prior
from .smoothing import enlarge, smooth
from .tree import Tree

Arrays = Mapping[str, np.ndarray]


@dataclass
class Cascade:
    layout: Layout
    histograms: np.ndarray
    discriminant: Discriminant | None
    prior: Prior | None
    stages: list[list[Expert]] = field(default_factory=lambda: [[]])

    def logits(self, integrals: Integrals) -> np.ndarray:
        """Of each cell, as (rows, columns, classes). This fills in the planes that are learned."""
        self.layout.add_likelihoods(integrals, self.histograms)
        for experts in self.stages[:-1]:
            self.add_maps(integrals, experts)
        return self.conclude(integrals, Tally(integrals, self.layout).add(self.stages[-1]))

    def add_maps(self, integrals: Integrals, experts: Iterable[Expert]) -> None:
        """An early stage only gives context, so it labels few of the cells."""
        coarse = Tally(integrals, self.layout, COARSE).add(experts).probabilities()
        integrals.write(self.layout.spans.maps, enlarge(coarse, COARSE, integrals.grid))

    def conclude(self, integrals: Integrals, tally: Tally) -> np.ndarray:
        """The trees' votes, advised and smoothed, as logits."""
        odds, options = tally.probabilities(), self.layout.options
        if self.discriminant:
            odds *= self.discriminant.odds(integrals) ** options.discriminant
        if self.prior:
            odds *= self.prior.odds(integrals, self.layout) ** options.image_prior
        guide = integrals.read(self.layout.guide)
        return np.log(smooth(normalised(odds), guide, options.edge_smoothing))

    def arrays(self) -> dict[str, np.ndarray]:
        parts: dict[str, NamedTuple | None] = {
            "discriminant": self.discriminant,
            "prior": self.prior,
        }
        for stage, experts in enumerate(self.stages):
            parts |= {f"{stage}.{number}": each.tree for number, each in enumerate(experts)}
        return {"histograms": self.histograms} | {
            f"{name}.{key}": array
            for name, part in parts.items()
            if part
            for key, array in part._asdict().items()
        }

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: Arrays) -> Self:
        def part(kind: Any, name: str) -> Any:
            keys = [f"{name}.{key}" for key in kind._fields]
            return kind(*(arrays[key] for key in keys)) if keys[0] in arrays else None

        def experts(stage: int) -> list[Expert]:
            trees = takewhile(bool, (part(Tree, f"{stage}.{number}") for number in count()))
            return [Expert.of(tree, layout) for tree in trees]

        advisers = part(Discriminant, "discriminant"), part(Prior, "prior")
        stages = list(takewhile(bool, map(experts, count())))
        return cls(layout, arrays["histograms"], *advisers, stages)
