"""Growing a forest: within its minutes, on threads, and from a checkpoint."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from ..budget import ActiveClock
from ..checkpoint import State
from ..interface import Check, Training
from ..metrics import Scores
from ..options import ForestOptions
from .bank import FOLDS, Bank, Held
from .cascade import Cascade
from .discriminant import Discriminant
from .experts import Expert, Tally
from .integrals import Integrals
from .lessons import Lessons
from .planes import Layout
from .pool import draw_pool
from .prior import Prior
from .threads import on_threads
from .tree import grow

CHECKS = 8
_TIME_FOR_IMAGES = 0.4
_DISCRIMINANT_SAMPLES_PER_IMAGE = 60
_MOST_DISCRIMINANT_SAMPLES = 30_000


class Trainer:
    """A tree depends on the seed, its stage and its number alone, never on threads."""

    def __init__(self, training: Training) -> None:
        self.training, data = training, training.data
        self.options = ForestOptions.model_validate(training.options.model_dump())
        self.layout = Layout(self.options, data.families, len(data.class_pixels))
        self.allowed = 60 * (training.options.minutes or math.inf)
        self.lessons = Lessons(data, self.layout, self.allowed)
        self.val: list[Held] = []
        self._clock = ActiveClock()
        self._warm_up()
        self._started, self._checks = self._clock(), 0

    @property
    def seconds(self) -> float:
        return self._clock() - self._started

    def train(self) -> Cascade:
        self.val = list(self.lessons.val())
        if saved := self.training.checkpoint.load():
            self._resume(saved)
        else:
            self.start(self.until(_TIME_FOR_IMAGES * self.allowed, self.lessons.train()))
            self._first_tree_at = self.seconds
        self._fill_stage()
        while len(self.cascade.stages) < self.options.stages:
            self._pass_on(self.cascade.stages[-1])
            self.cascade.stages.append([])
            self._fill_stage()
        return self.cascade

    def until(self, seconds: float, images: Iterable[Held]) -> Iterator[Held]:
        deadline = self.seconds + seconds
        for image in images:
            yield image
            if self.seconds > deadline:
                return

    def start(self, images: Iterable[Held], cascade: Cascade | None = None) -> None:
        """Take in the training images, and learn all but the trees unless that is given."""
        self.bank = Bank(self.lessons.train_count * self.lessons.first.integrals.sums.size, images)
        self.cascade = cascade or self._without_trees()
        add = partial(self.layout.add_likelihoods, histograms=self.cascade.histograms)
        list(on_threads(add, (each.integrals for each in (*self.bank.images, *self.val))))

    def grow(self, stage: int, number: int) -> Expert:
        options, rng = self.options, np.random.default_rng([self.training.seed, stage, number])
        unseen = number % FOLDS if stage < options.stages - 1 else None
        samples = self.bank.draw(options.tree_samples, options.class_balance, unseen, rng)
        reach = options.reach * max(self.lessons.first.labels.shape)
        pool = draw_pool(self.layout, stage, reach, rng)
        return Expert.of(grow(samples, pool, options, rng), self.layout)

    def _warm_up(self) -> None:
        """Compile before the clock starts, so that a first trial gets what others do."""
        integrals = Integrals(self.lessons.first.integrals.sums[:, :3, :3].copy())
        self.start([Held(integrals, np.zeros(integrals.grid, np.int32))])
        self.cascade.stages[0].append(self.grow(0, 0))
        self.cascade.logits(integrals)

    def _without_trees(self) -> Cascade:
        options, layout, images = self.options, self.layout, self.bank.images
        count = min(
            _MOST_DISCRIMINANT_SAMPLES,
            options.tree_samples + _DISCRIMINANT_SAMPLES_PER_IMAGE * len(images),
        )
        rng = np.random.default_rng(self.training.seed)
        samples = self.bank.draw(count, options.class_balance, None, rng)
        return Cascade(
            layout,
            layout.fit_histograms((each.integrals, each.labels) for each in images),
            Discriminant.fit(samples, layout) if options.discriminant else None,
            Prior.fit(images, layout) if options.image_prior else None,
        )

    def _resume(self, saved: State) -> None:
        """Getting back to where it stopped is no part of the budget."""
        cascade = Cascade.from_arrays(self.layout, saved.arrays)
        self.start(islice(self.lessons.train(), saved.facts["images"]), cascade)
        for experts in cascade.stages[:-1]:
            self._pass_on(experts)
        self._started, self._checks = self._clock() - saved.facts["seconds"], saved.facts["checks"]
        self._first_tree_at = saved.facts["first_tree_at"]

    def _state(self) -> State:
        facts = {
            "seconds": self.seconds,
            "first_tree_at": self._first_tree_at,
            "checks": self._checks,
            "images": len(self.bank.images),
        }
        return State(facts, self.cascade.arrays())

    def _fill_stage(self) -> None:
        """Add trees to the last stage, until it has them all or has had its share of the time."""
        stages, trees = self.options.stages, self.options.trees
        stage, experts = len(self.cascade.stages) - 1, self.cascade.stages[-1]
        tallies, counted = [Tally(each.integrals, self.layout) for each in self.val], 0
        end = (stage + 1) / stages
        for expert in on_threads(partial(self.grow, stage), range(len(experts), trees)):
            experts.append(expert)
            grown = (stage + len(experts) / trees) / stages
            progress = min(end, max(grown, self._share_of_time_spent()))
            if (due := math.floor(progress * CHECKS + 1e-9)) > self._checks:
                self._check(due, tallies, experts[counted:])
                self._checks, counted = due, len(experts)
            self.training.checkpoint.offer(self._state)
            if progress == end:
                break

    def _share_of_time_spent(self) -> float:
        """Of what was left for the trees, so that loading does not eat into one stage alone."""
        for_trees = self.allowed - self._first_tree_at
        return (self.seconds - self._first_tree_at) / for_trees if for_trees > 0 else 1

    def _pass_on(self, experts: list[Expert]) -> None:
        """Give each image a stage's class maps. A training image gets them from the trees that
        never saw it, or the next stage would learn to trust them too well."""
        jobs = [
            (each.integrals, experts[each.fold :: FOLDS] or experts) for each in self.bank.images
        ]
        jobs += [(each.integrals, experts) for each in self.val]
        list(on_threads(lambda job: self.cascade.add_maps(*job), jobs))

    def _check(self, number: int, tallies: list[Tally], newcomers: list[Expert]) -> None:
        def logits(at: int) -> np.ndarray:
            return self.cascade.conclude(self.val[at].integrals, tallies[at].add(newcomers))

        scores = Scores.empty(self.layout.classes)
        for image, own in zip(self.val, on_threads(logits, range(len(self.val))), strict=True):
            scores.add(image.labels, own.argmax(axis=2))
            scores.add_loss(image.labels, own)
        curves = {f"val_{name}": value for name, value in scores.summary().items()}
        curves |= {
            "trees": sum(map(len, self.cascade.stages)),
            "images": len(self.bank.images),
            "seconds": self.seconds,
        }
        objective = self.training.objective(scores)
        self.training.on_check(Check(number, number / CHECKS, objective, curves))
