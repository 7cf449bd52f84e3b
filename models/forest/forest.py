"""A trained forest, behind the interface of a model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...preprocessing.variants import Family
from ..interface import Training
from ..options import ForestOptions
from .cascade import Cascade
from .planes import Layout
from .trainer import Trainer


@dataclass(frozen=True)
class Forest:
    cascade: Cascade

    @classmethod
    def fit(cls, training: Training) -> tuple[Self, float]:
        cascade, seconds = Trainer(training).train()
        return cls(cascade), seconds

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / "forest.json").read_text(encoding="utf-8"))
        families = [Family(*each) for each in stored["families"]]
        layout = Layout(ForestOptions(**stored["options"]), families, stored["classes"])
        with np.load(folder / "forest.npz") as arrays:
            return cls(Cascade.from_arrays(layout, dict(arrays)))

    def save(self, folder: Path) -> None:
        layout = self.cascade.layout
        stored = {
            "options": layout.options.model_dump(),
            "families": layout.families,
            "classes": layout.classes,
        }
        (folder / "forest.json").write_text(json.dumps(stored, indent=2), encoding="utf-8")
        np.savez_compressed(folder / "forest.npz", allow_pickle=False, **self.cascade.arrays())

    def predict_scores(self, channels: np.ndarray) -> np.ndarray:
        layout = self.cascade.layout
        logits = np.log(self.cascade.probabilities(layout.integrals(channels)))
        side = layout.options.cell_size
        return logits.repeat(side, 0).repeat(side, 1)[: len(channels), : channels.shape[1]]

    @property
    def parameters(self) -> int:
        """A threshold for each test, and a share for each class in each leaf."""
        trees = [expert.tree for stage in self.cascade.stages for expert in stage]
        return sum(int(np.count_nonzero(tree.children)) + len(tree.shares) for tree in trees)
