"""From settings to the combinations that a study compares."""

import itertools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, UnknownNameError
from ..models import MODELS
from ..models.search import Candidates, Range, Space
from ..preprocessing.datasets import READERS, choose_reader
from ..preprocessing.options import DataOptions, as_list
from ..preprocessing.steps import THESIS_VARIANTS
from ..preprocessing.variants import Variant
from ..tracking.options import ReportOptions
from .options import AXES, BUDGETS, SETTINGS, TUNABLE, MachineOptions, Recipe, StudyOptions
from .settings import Settings, layered, validated

MAX_COMBINATIONS = 10_000


@dataclass(frozen=True)
class Combination:
    axes: dict[str, Any]
    recipe: Recipe
    space: Space

    @property
    def name(self) -> str:
        variant, model, *rest = self.axes.items()
        return " ".join([variant[1], model[1], *(f"{axis}={value}" for axis, value in rest)])


@dataclass(frozen=True)
class Plan:
    options: StudyOptions
    machines: MachineOptions
    reporting: ReportOptions
    combinations: list[Combination]
    optional_variants: frozenset[str]
    """Those that only `all` asked for. They are skipped where they cannot differ."""


def make_plan(settings: Settings) -> Plan:
    axes = axes_of(settings)
    single = {name: value for name, value in settings.items() if name not in axes}
    data_defaults = READERS[choose_reader(validated(DataOptions, single))].defaults
    named = as_list(settings.get("variant", "all"))
    cases = settings.get("cases", [{}])
    if "total_minutes" in settings and (budgets := BUDGETS & set().union(settings, *cases)):
        raise InputError(
            f"`total_minutes` sets each training's budget. Leave out `{min(budgets)}`."
        )
    if len(cases) * math.prod(map(len, axes.values())) > MAX_COMBINATIONS:
        raise InputError(f"That is more than {MAX_COMBINATIONS:,} combinations. Use `search`.")
    names = list(dict.fromkeys(itertools.chain(axes, *cases)))
    combinations = [
        _combination(single | dict(zip(axes, values, strict=True)) | case, names, data_defaults)
        for *values, case in itertools.product(*axes.values(), cases)
    ]
    options = validated(StudyOptions, layered(data_defaults, single))
    distinct = list({each.name: each for each in combinations}.values())
    return Plan(
        options,
        validated(MachineOptions, single),
        validated(ReportOptions, single),
        distinct,
        frozenset(THESIS_VARIANTS).difference(named),
    )


def axes_of(settings: Settings) -> dict[str, list[Any]]:
    """Variant and model, and every other setting that was given several values."""
    axes = {}
    for name in dict.fromkeys(("variant", "model", *settings)):
        value = settings.get(name) if name in settings else SETTINGS[name].default
        if name not in AXES or (name in ("weights", "classes") and os.path.isfile(str(value))):
            continue
        if not (values := as_list(value)):
            raise InputError(f"`{name}` is an empty list. Give it a value, or leave it out.")
        if len(values) > 1 or isinstance(value, list) or name in ("variant", "model"):
            axes[name] = values
    axes["variant"] = [
        variant
        for each in axes["variant"]
        for variant in (THESIS_VARIANTS if each == "all" else [each])
    ]
    return axes


def _combination(
    chosen: Settings, axes: list[str], data_defaults: Mapping[str, Any]
) -> Combination:
    if str(chosen["model"]) not in MODELS:
        raise UnknownNameError("model", str(chosen["model"]), MODELS)
    entry = MODELS[chosen["model"]]
    recipe = validated(Recipe, layered(entry.defaults, data_defaults, chosen, entry.fixed))
    Variant(recipe.variant)
    if recipe.encoder == "plain" and "encoder" in entry.defaults:
        raise InputError(
            f"Only the U-Nets have a plain encoder. Give {recipe.model} one of timm's."
        )
    space = {name: each for name, each in entry.space.items() if name not in (*chosen, *axes)}
    for name, candidates in _searched(chosen.get("search", {}), recipe).items():
        if name in axes:
            raise InputError(f"`{name}` is both an axis and in `search`. Keep one of the two.")
        space[name] = candidates
    space = {name: each for name, each in space.items() if each and name not in entry.fixed}
    # Other settings' ranges depend on the optimizer, so it is drawn first.
    space = dict(sorted(space.items(), key=lambda item: item[0] != "optimizer"))
    plain = recipe.in_effect()
    return Combination({name: plain[name] for name in axes}, recipe, space)


def _searched(search: Any, recipe: Recipe) -> dict[str, Candidates]:
    """The user's own candidates for each setting. None of them means: do not tune it."""
    if not isinstance(search, dict):
        raise InputError("`search` should map each setting to a list, or to `low` and `high`.")
    found: dict[str, Candidates] = {}
    for key, given in search.items():
        name = str(key).replace("-", "_")
        if name not in TUNABLE:
            raise UnknownNameError("setting in `search`:", name, sorted(TUNABLE))

        def parsed(value: Any, name: str = name) -> Any:
            return getattr(validated(Recipe, recipe.model_dump() | {name: value}, "search."), name)

        if isinstance(given, dict):
            bounds = validated(Range, given, f"search.{name}.")
            ends = [parsed(bounds.low), parsed(bounds.high)]
            found[name] = bounds.model_copy(update={"whole": isinstance(ends[0], int)})
        else:
            found[name] = () if given is None else tuple(map(parsed, as_list(given)))
    return found
