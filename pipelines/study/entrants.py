"""Combinations with their data, checked, and the keys that decide whose work they may reuse."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import xxhash

from ...errors import InputError, UnknownNameError
from ...models.metrics import Objective
from ...models.weights import find_weights
from ...preprocessing.cache import digest
from ...preprocessing.dataset import Dataset
from ...preprocessing.options import DataOptions
from ...preprocessing.problems import listed
from ...preprocessing.splits import cross_validate
from ...tracking.store import Store
from ..check import checked_dataset
from ..deployment import DeploymentOptions
from ..options import Recipe, StudyOptions
from ..plan import Combination, Plan
from ..provenance import code_digest
from ..terminal import Terminal

_ENDLESS_PATIENCE = 1000


@dataclass(frozen=True)
class Entrant:
    position: int
    """In the study's grid. Its run may start at any time, or be adopted from another study."""
    combination: Combination
    options: StudyOptions
    dataset: Dataset
    folds: Sequence[Dataset]
    """What its finals train on: each fold, or else the data set alone."""
    objective: Objective
    weights: str | None
    """A hash of the pretrained weights, or of all that a plug-in's network starts from."""
    threads: int | None = None

    @property
    def name(self) -> str:
        return self.combination.name

    @property
    def recipe(self) -> Recipe:
        return self.combination.recipe

    @property
    def trials(self) -> int:
        return self.options.trials if self.combination.space else 0

    @property
    def deployment(self) -> dict[str, Any]:
        return self.recipe.model_dump(mode="json", include=set(DeploymentOptions.model_fields))

    @cached_property
    def training_key(self) -> str:
        """A hash of all that decides what its trainings give, whatever the study around it."""
        dataset, options = self.dataset, self.options
        elsewhere = {*DataOptions.model_fields, *DeploymentOptions.model_fields, "weights"}
        recipe = {key: value for key, value in self.recipe.in_use().items() if key not in elsewhere}
        space = {key: getattr(one, "__name__", one) for key, one in self.combination.space.items()}
        # Batches follow the order of the images, and logged models hold the classes' ids.
        samples = (example.sample for own in dataset.splits.values() for example in own)
        names = [(sample.name, sample.group) for sample in samples]
        data = dataset.digest, names, dataset.intake, dataset.legend.classes
        share = self.threads if self.recipe.is_on_the_clock else None
        tuning = space, self.objective, options.seed, bool(options.total_minutes)
        return digest(data, code_digest(), recipe, self.weights, share, tuning)

    @property
    def tags(self) -> dict[str, str]:
        """For its own run, and for those below it."""
        return {
            "segbench.key": digest(self.training_key, self.deployment, self.options.folds),
            "segbench.training_key": self.training_key,
            "segbench.position": str(self.position),
            "segbench.axes": json.dumps(self.combination.axes),
            **{f"segbench.{part}_digest": value for part, value in self.dataset.digests.items()},
        }

    def params(self, recipe: Recipe) -> dict[str, Any]:
        dataset = self.dataset
        settings = recipe.in_use() | dataset.options.model_dump(include={"data", "classes"})
        settings |= {"dataset": dataset.name, "size": str(dataset.intake.size)}
        return {name: value for name, value in settings.items() if value not in (None, [])}

    def seed(self, *purpose: object) -> int:
        """The same for every combination. A final's differs from tuning's, or luck would repeat."""
        return int(digest(self.options.seed, *purpose), 16) % 2**31

    def with_minutes(self, minutes: float) -> Self:
        """With a budget that it uses up, since the time of an early stop would go to nobody."""
        patience = self.recipe.patience or _ENDLESS_PATIENCE
        recipe = self.recipe.with_values({"minutes": minutes, "epochs": None, "patience": patience})
        return replace(self, combination=replace(self.combination, recipe=recipe))


def admit(plan: Plan, store: Store, out: Path, terminal: Terminal) -> list[Entrant]:
    """The plan's combinations, if the data and all else that they need is in order."""
    options, entrants = plan.options, list[Entrant]()
    datasets = {
        each: checked_dataset(each, store, out, terminal)[0]
        for each in dict.fromkeys(one.recipe.data_options for one in plan.combinations)
    }
    data = {
        each: (dataset, _folds(dataset, options), _objective(dataset, options))
        for each, dataset in datasets.items()
    }
    hashes: dict[Path | None, str | None] = {None: None}
    for combination in _that_can_differ(plan, next(iter(datasets.values())), terminal):
        recipe = combination.recipe
        recipe.require(recipe.model)
        has_encoder = "encoder" in recipe.in_use()
        path = find_weights(recipe) if has_encoder else None
        if path and path not in hashes:
            hashes[path] = xxhash.xxh3_128_hexdigest(path.read_bytes())
        own = *data[recipe.data_options], hashes[path]
        entrants.append(Entrant(len(entrants), combination, options, *own))
    return entrants


def families(entrants: Sequence[Entrant]) -> list[list[Entrant]]:
    """Those that share their trainings, as they differ only in how the model is then run."""
    found: dict[str, list[Entrant]] = {}
    for entrant in entrants:
        found.setdefault(entrant.training_key, []).append(entrant)
    return list(found.values())


def _folds(dataset: Dataset, options: StudyOptions) -> list[Dataset]:
    if not options.folds:
        return [dataset]
    dealt = cross_validate(dataset.splits, dataset.legend, options.folds, dataset.options.data_seed)
    return [replace(dataset, splits=splits) for splits in dealt]


def _objective(dataset: Dataset, options: StudyOptions) -> Objective:
    names, in_val = dataset.legend.names, dataset.count(dataset.splits["val"])
    for name in options.objective_classes:
        if name not in names:
            raise UnknownNameError("class in `objective_classes`:", name, names)
        if not in_val[names.index(name)]:
            raise InputError(f"Val has no pixel of '{name}', so it cannot be in the objective.")
    return Objective(options.objective, tuple(map(names.index, options.objective_classes)))


def _that_can_differ(plan: Plan, dataset: Dataset, terminal: Terminal) -> list[Combination]:
    bands = dataset.intake.bands
    recipes = {each.recipe.variant: each.recipe for each in plan.combinations}
    unfit = [name for name in recipes if bands != 3 and recipes[name].preprocessing().needs_colour]
    if named := [name for name in unfit if name not in plan.optional_variants]:
        raise InputError(
            f"{listed(named)} needs colour images, and these have {bands} band(s). "
            "Use another variant, or pick three bands with `channels`."
        )
    if unfit:
        terminal.say(f"Skipping {listed(unfit)}: these images have {bands} band(s), not RGB.")
    return [each for each in plan.combinations if each.recipe.variant not in unfit]
