"""The labelled images that something is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...preprocessing.dataset import Dataset
from ...preprocessing.labels.classes import IGNORED, Legend
from ...preprocessing.labels.codes import to_mask
from ...preprocessing.loading import Unsplit, read_unsplit
from ...preprocessing.options import DataOptions
from ...preprocessing.problems import Problems
from ...preprocessing.splits import cross_validate
from ...preprocessing.survey import Example
from ...tracking.store import Store
from ..terminal import Terminal
from .stored import Fold


@dataclass(frozen=True)
class Labelled:
    split: str
    examples: Sequence[Example]
    legend: Legend

    def truth(self, example: Example) -> np.ndarray:
        return self.legend(to_mask(example.sample.mask.read()).codes)

    @property
    def present(self) -> list[int]:
        """The labels that these images hold."""
        codes = np.unique(np.concatenate([each.mask.counts[:, 0] for each in self.examples]))
        return sorted(set(self.legend.look_up(codes).tolist()) - {IGNORED})


def read_all(options: DataOptions, terminal: Terminal) -> Unsplit:
    """Unsplit, so that data which could not carry a study, such as one image, can be scored."""
    problems = Problems()
    with terminal.progress("Reading the data") as bar:
        everything = read_unsplit(options, problems, bar.set)
    _refuse_errors(problems)
    assert everything
    if problems:
        terminal.say(f"Warning: {problems[0]}{_and_more(len(problems) - 1)}", "yellow")
    return everything


def choose_split(
    everything: Unsplit, wanted: str | None, was_split: bool, fold: Fold | None = None
) -> Labelled:
    """`was_split`: a study drew splits of this data, so all of it would include its train."""
    given = {example.sample.split for example in everything.examples}
    if wanted == "all" or not (wanted or was_split or given & {"val", "test"}):
        return Labelled("all", everything.examples, everything.legend)
    if "train" in given or not given & {"val", "test"}:
        splits = _split(everything, fold).splits
    else:
        splits = {
            name: [each for each in everything.examples if each.sample.split == name]
            for name in ("val", "test")
            if name in given
        }
    name = wanted or ("test" if "test" in splits else "val")
    if name not in splits:
        raise InputError(f"The data has no {name} split. Choose from {', '.join(splits)}, all.")
    return Labelled(name, splits[name], everything.legend)


def read_splits(options: DataOptions, fold: Fold | None) -> Dataset:
    return _split(read_all(options, Terminal()), fold)


def _split(everything: Unsplit, fold: Fold | None) -> Dataset:
    options, problems = everything.options, Problems()
    dataset = everything.split(Store.current(options.data).state, problems)
    _refuse_errors(problems)
    if not fold:
        return dataset
    folds = cross_validate(dataset.splits, dataset.legend, fold.of, options.data_seed)
    return replace(dataset, splits=folds[fold.number])


def _refuse_errors(problems: Problems) -> None:
    if errors := problems.errors:
        raise InputError(f"{errors[0]}{_and_more(len(errors) - 1)}")


def _and_more(count: int) -> str:
    return f" `segbench check` lists {count:,} more." if count else ""
