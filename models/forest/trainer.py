"""Growing a forest: within its memory and its minutes, on threads, and from a checkpoint."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

import numba
import numpy as np

from ...errors import InputError
from ...preprocessing.parallel import map_ahead
from ..checkpoint import State
from ..interface import Batch, Check, Training
from ..metrics import Scores
from ..options import ForestOptions
from .bank import FOLDS, INDEX_BYTES, Bank, Held
from .cascade import Cascade
from .experts import Expert, Tally
from .integrals import TEST_FIELDS
from .planes import Layout
from .pool import draw_pool
from .tree import Samples, grow

Item = TypeVar("Item")
Result = TypeVar("Result")

CHECKS = 8
_MEMORY_FOR_VAL = 0.1
_TIME_FOR_IMAGES = 0.3
_TIME_FOR_VAL = 0.03


class Trainer:
    """A tree depends on the seed, its stage and its number alone, never on threads."""

    def __init__(self, training: Training) -> None:
        self._training, data = training, training.data
        self._options = ForestOptions.model_validate(training.options.model_dump())
        self._layout = Layout(self._options, data.families, len(data.class_pixels))
        self._allowed = 60 * (training.options.minutes or math.inf)

    def train(self) -> tuple[Cascade, float]:
        first = self._warm_up()
        self._started, self._checks = time.monotonic(), 0
        saved = self._training.checkpoint.load()
        self._load_images(first, saved)
        images = [*self._bank.images, *self._val]
        if saved:
            self._cascade = Cascade.from_arrays(self._layout, saved.arrays)
        else:
            histograms = self._layout.fit_histograms(each[:2] for each in self._bank.images)
            self._cascade = Cascade(self._layout, histograms, [[]])
        for image in images:
            self._layout.add_likelihoods(image.integrals, self._cascade.histograms)
        stages = self._cascade.stages
        for stage in range(len(stages) - 1):
            self._pass_on(stages[stage])
        if saved:  # Getting back to where it stopped is no part of the budget.
            self._started = time.monotonic() - saved.facts["seconds"]
            self._checks = saved.facts["checks"]
        self._fill_stage()
        while len(stages) < self._options.stages:
            self._pass_on(stages[-1])
            stages.append([])
            self._fill_stage()
        return self._cascade, self._seconds

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _warm_up(self) -> Held:
        """Compile before the clock starts, so that a first trial gets what others do."""
        _, load = next(self._training.data.train_images())
        first = self._hold(load())
        self._layout.fit_histograms([first[:2]])
        samples = Samples(
            first.integrals.sums.ravel(), first.integrals.spots()[:1], np.zeros(1, np.int32)
        )
        stump = grow(
            samples, np.zeros((1, TEST_FIELDS), np.int32), self._options, np.random.default_rng(0)
        )
        Tally(first.integrals, self._layout).add([Expert.of(stump, self._layout)])
        return first

    def _load_images(self, first: Held, saved: State | None) -> None:
        """As many as memory and time allow, or as many as the checkpoint had."""
        data, memory = self._training.data, self._options.forest_mb * 2**20
        each = first.integrals.sums.nbytes + first.labels.size * INDEX_BYTES
        if each > memory:
            raise InputError(
                f"One image takes {math.ceil(each / 2**20)} MB as a forest holds it. Raise "
                "`forest_mb` or `cell_size`, or lower `size`."
            )
        tallied = each + 4 * first.labels.size * self._layout.classes
        most_val = saved.facts["val"] if saved else max(1, int(memory * _MEMORY_FOR_VAL / tallied))
        val = data.val_images(most_val * first.labels.size * self._options.cell_size**2)
        held = map(self._hold, islice(val, most_val))
        self._val = list(held if saved else self._until(_TIME_FOR_VAL, held))

        most = (
            saved.facts["train"] if saved else max(1, (memory - len(self._val) * tallied) // each)
        )
        sources = list(islice(data.train_images(), most))
        self._bank = Bank(len(sources) * first.integrals.sums.size)
        train = _on_threads(lambda source: self._hold(source[1](), source[0]), sources)
        for image in train if saved else self._until(_TIME_FOR_IMAGES, train):
            self._bank.add(image)

    def _hold(self, image: Batch, number: int = 0) -> Held:
        channels, labels = image
        return Held(self._layout.integrals(channels), self._layout.cell_labels(labels), number)

    def _until(self, share: float, images: Iterable[Held]) -> Iterator[Held]:
        deadline = self._seconds + share * self._allowed
        for image in images:
            yield image
            if self._seconds > deadline:
                return

    def _fill_stage(self) -> None:
        """Add trees to the last stage, until it has them all or has had its share of the time."""
        stage, experts = len(self._cascade.stages) - 1, self._cascade.stages[-1]
        tallies, counted = [Tally(each.integrals, self._layout) for each in self._val], 0
        growing = _on_threads(partial(self._grow, stage), range(len(experts), self._options.trees))
        end = (stage + 1) / self._options.stages
        for expert in growing:
            experts.append(expert)
            grown = (stage + len(experts) / self._options.trees) / self._options.stages
            progress = min(end, max(grown, self._seconds / self._allowed))
            if (due := math.floor(progress * CHECKS + 1e-9)) > self._checks:
                list(_on_threads(partial(Tally.add, experts=experts[counted:]), tallies))
                self._checks, counted = due, len(experts)
                self._check(tallies)
            self._training.checkpoint.offer(self._state)
            if progress == end:
                break

    def _grow(self, stage: int, number: int) -> Expert:
        options, rng = self._options, np.random.default_rng([self._training.seed, stage, number])
        unseen = number % FOLDS if stage < options.stages - 1 else None
        samples = self._bank.draw(options.tree_samples, options.class_balance, unseen, rng)
        reach = options.reach * max(self._bank.images[0].labels.shape)
        pool = draw_pool(self._layout, stage, reach, rng)
        return Expert.of(grow(samples, pool, options, rng), self._layout)

    def _pass_on(self, experts: list[Expert]) -> None:
        """Give each image a stage's class maps. A training image gets them from the trees that
        never saw it, or the next stage would learn to trust them too well."""
        jobs = [(each, experts[each.fold :: FOLDS] or experts) for each in self._bank.images]
        jobs += [(each, experts) for each in self._val]
        list(_on_threads(lambda job: self._cascade.add_maps(job[0].integrals, job[1]), jobs))

    def _check(self, tallies: list[Tally]) -> None:
        scores = Scores.empty(self._layout.classes)
        for image, tally in zip(self._val, tallies, strict=True):
            logits = np.log(tally.probabilities())
            scores.add(image.labels, logits.argmax(axis=2))
            scores.add_loss(image.labels, logits)
        curves = {f"val_{name}": value for name, value in scores.summary().items()}
        curves |= {
            "trees": sum(map(len, self._cascade.stages)),
            "images": len(self._bank.images),
            "seconds": self._seconds,
        }
        objective = self._training.objective(scores)
        self._training.on_check(Check(self._checks, self._checks / CHECKS, objective, curves))

    def _state(self) -> State:
        facts = {
            "seconds": self._seconds,
            "checks": self._checks,
            "train": len(self._bank.images),
            "val": len(self._val),
        }
        return State(facts, self._cascade.arrays())


def _on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    return map_ahead(function, items, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
