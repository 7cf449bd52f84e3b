"""What a combination's final runs counted, image by image, made ready for the statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...preprocessing.cache import digest
from ..pictures import load_arrays
from ..results import COUNTS_VERSION
from ..statistics.noise import Repeats
from ..statistics.scores import Measure, Tally
from .archive import Archive, Record, json_tag
from .entries import Entry


class Counts(NamedTuple):
    classes: list[str]
    groups: list[str]
    """Each image's."""
    rows: np.ndarray
    """Of image, true class, predicted class and pixels."""

    @classmethod
    def read(cls, archive: Archive, finals: Sequence[Record], split: str) -> "Counts":
        """The images of all these finals as one set."""
        groups: list[str] = []
        rows = []
        for final in finals:
            with archive.file(final, f"confusion_{split}.npz") as path:
                stored = load_arrays(path, COUNTS_VERSION)
            rows.append(stored["counts"] + [len(groups), 0, 0, 0])
            groups += stored["groups"].tolist()
        return cls(stored["classes"].tolist(), groups, np.concatenate(rows))

    @property
    def tally(self) -> Tally:
        return Tally.of(self.rows, self.groups, len(self.classes))


@dataclass(frozen=True)
class Evidence:
    """Of one combination on one split."""

    repeats: Repeats
    class_iou: np.ndarray
    truth: str
    """A digest of each group's true pixels. Scores can be paired only where it is equal."""

    @classmethod
    def read(cls, archive: Archive, entry: Entry, split: str, measure: Measure) -> Self:
        scores, without, class_iou = [], [], []
        for finals in entry.repeats:
            # The folds' val images make one val set. Their test images are all the same.
            sets = [finals] if split == "val" else [[final] for final in finals]
            tallies = [Counts.read(archive, each, split).tally for each in sets]
            scores.append(np.mean([measure.score(each) for each in tallies]))
            without.append(np.mean([measure.without_each_group(each) for each in tallies], axis=0))
            class_iou += [Measure().by_class(*each.totals) for each in tallies]
        training = tuple(
            final.data.tags.get("segbench.trained_in", final.info.run_id) for final in entry.finals
        )
        change = (entry.export_change or 0) if split == "val" else 0
        repeats = Repeats(
            np.add(scores, change), np.add(without, change), training, entry.levels["model"]
        )
        return cls(repeats, np.mean(class_iou, axis=0), digest(tallies[0].true))


@dataclass(frozen=True)
class Ground:
    """What all the combinations of one class scheme are scored on."""

    classes: list[str]
    measure: Measure
    tallies: dict[str, Tally]
    """Of val, and of test if it can be scored. Only their truth is everyone's."""
    images: dict[str, int]
    commonest: int
    """The class with the most pixels in train."""

    @classmethod
    def read(cls, archive: Archive, entry: Entry) -> Self:
        finals = entry.repeats[0]
        counts = {"val": Counts.read(archive, finals, "val")}
        if "test_miou" in entry.metrics:
            counts["test"] = Counts.read(archive, finals[:1], "test")
        classes, objective = counts["val"].classes, json_tag(entry.run, "segbench.objective")
        labels = tuple(at for at, name in enumerate(classes) if name in objective["classes"])
        measure = Measure(objective["measure"], labels)
        tallies = {split: each.tally for split, each in counts.items()}
        return cls(
            classes,
            measure,
            {split: each for split, each in tallies.items() if np.isfinite(measure.score(each))},
            {split: len(each.groups) for split, each in counts.items()},
            int(Counts.read(archive, finals[:1], "train").tally.true.sum(axis=0).argmax()),
        )

    @property
    def score_name(self) -> str:
        if self.measure.kind == "dice":
            return "Dice"
        return "IoU" if len(self.measure.labels) == 1 else "mIoU"

    def floor(self, split: str) -> float:
        """The score of always predicting the commonest class."""
        return self.measure.score(self.tallies[split].always(self.commonest))

    def groups_with(self) -> np.ndarray:
        """How many of val's groups hold each class."""
        return np.count_nonzero(self.tallies["val"].true, axis=0)
