"""A data set that was checked and cached, and is ready to train on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from .cache import Cache, digest
from .images import Intake
from .labels.classes import IGNORED, Legend
from .labels.codes import to_mask
from .options import DataOptions
from .survey import Example

Item = TypeVar("Item")


@dataclass(frozen=True)
class Dataset:
    name: str
    source: str
    layout: str
    is_synthetic: bool
    splits: dict[str, list[Example]]
    """Train and val, and test where there is one."""
    duplicates: dict[str, list[Example]]
    """What each split skips, because a later split has the same image."""
    legend: Legend
    intake: Intake
    cache: Cache
    options: DataOptions = field(default_factory=DataOptions)
    """Those that load it again, from any folder."""

    @cached_property
    def digest(self) -> str:
        """Changes with any pixel, label, class or split, but not with a name or a location."""
        contents = {
            split: sorted((each.image.digest, each.mask.digest) for each in examples)
            for split, examples in self.splits.items()
        }
        return digest(contents, self.legend.names, self.legend.codes, self.legend.labels)

    @cached_property
    def digests(self) -> dict[str, str]:
        """`digest` in parts, to tell how two data sets differ."""
        images = {
            split: sorted(each.image.digest for each in examples)
            for split, examples in self.splits.items()
        }
        pairs = [(one.image.digest, one.mask.digest) for own in self.splits.values() for one in own]
        return {
            "data": self.digest,
            "images": digest(sorted(pairs)),
            "split": digest(images),
            "classes": digest(self.legend.names, self.legend.codes, self.legend.labels),
        }

    def image(self, example: Example) -> np.ndarray:
        """The image at the working size, from 0 to 1."""
        return self.intake.scale(self.cache.load(example.image.key))

    def labels(self, example: Example) -> np.ndarray:
        """The labels at the working size."""
        return self.legend(self.cache.load(example.mask.key))

    def full_size_labels(self, example: Example) -> np.ndarray:
        if sorted(example.size) == sorted(self.intake.size):
            return self.labels(example)
        return self.legend(to_mask(example.sample.mask.read()).codes)

    def count(self, examples: Sequence[Example], surviving: bool = False) -> np.ndarray:
        """Each class's pixels at full size, or those of them that survive the working size."""
        rows = np.concatenate([example.mask.counts for example in examples])
        labels = self.legend.look_up(rows[:, 0])
        scored = labels != IGNORED
        pixels = rows[scored, 3 if surviving else 1]
        return np.bincount(labels[scored], pixels, len(self.legend.classes)).astype(np.int64)


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[(2 * at + 1) * len(items) // (2 * count)] for at in range(count)]
