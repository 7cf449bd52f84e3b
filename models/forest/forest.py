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
from .rehearsal import rehearse
from .smoothing import enlarge, enlarge_along
from .trainer import Trainer


@dataclass(frozen=True)
class Forest:
    cascade: Cascade

    @classmethod
    def fit(cls, training: Training) -> tuple[Self, float]:
        trainer = Trainer(training)
        if training.is_rehearsal:
            cascade, seconds = rehearse(trainer)
            return cls(cascade), seconds
        return cls(trainer.train()), trainer.seconds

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
        integrals, side = layout.integrals(channels), layout.options.cell_size
        logits = self.cascade.logits(integrals)
        if not layout.options.edge_smoothing:
            return enlarge(logits, side, channels.shape[:2])
        guide = np.ascontiguousarray(channels[..., layout.guide], np.float32)
        return enlarge_along(logits, side, integrals.read(layout.guide), guide)

    @property
    def parameters(self) -> int:
        """A threshold for each test, and a share for each class in each leaf."""
        trees = [expert.tree for stage in self.cascade.stages for expert in stage]
        return sum(int(np.count_nonzero(tree.children)) + len(tree.shares) for tree in trees)
