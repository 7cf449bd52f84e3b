"""All that a forest learns: histogram models, and stages of trees that each refine the last."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Self

import numpy as np

from .experts import Expert, Tally
from .integrals import Integrals
from .planes import Layout
from .tree import Tree


@dataclass
class Cascade:
    layout: Layout
    histograms: np.ndarray
    stages: list[list[Expert]] = field(default_factory=list)

    def probabilities(self, integrals: Integrals) -> np.ndarray:
        """Of each cell, as (rows, columns, classes)."""
        self.layout.add_likelihoods(integrals, self.histograms)
        for experts in self.stages[:-1]:
            self.add_maps(integrals, experts)
        return Tally(integrals, self.layout).add(self.stages[-1]).probabilities()

    def add_maps(self, integrals: Integrals, experts: list[Expert]) -> None:
        maps = Tally(integrals, self.layout).add(experts).probabilities()
        integrals.write(self.layout.spans.maps, maps)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"histograms": self.histograms} | {
            f"{stage}.{number}.{name}": array
            for stage, experts in enumerate(self.stages)
            for number, expert in enumerate(experts)
            for name, array in expert.tree._asdict().items()
        }

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: Mapping[str, np.ndarray]) -> Self:
        def experts(stage: int) -> list[Expert]:
            numbers = takewhile(lambda number: f"{stage}.{number}.tests" in arrays, count())
            trees = (
                Tree(*(arrays[f"{stage}.{n}.{name}"] for name in Tree._fields)) for n in numbers
            )
            return [Expert.of(tree, layout) for tree in trees]

        return cls(layout, arrays["histograms"], list(takewhile(len, map(experts, count()))))
