"""From settings to the combinations that a study compares."""

import itertools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

from ..errors import InputError, UnknownNameError
from ..models.search import Candidates, Range, Space
from ..preprocessing.datasets import READERS, choose_reader
from ..preprocessing.options import DataOptions, as_list
from ..preprocessing.steps import THESIS_VARIANTS
from ..preprocessing.variants import Variant
from ..tracking.options import ReportOptions
from .options import BUDGETS, SETTINGS, TUNABLE, MachineOptions, Recipe, StudyOptions
from .plugins import Plugins, is_own_setting
from .plugins.reading import read_plugins
from .settings import Settings, is_axis, layered, validated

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
    options = validated(StudyOptions, layered(data_defaults, single))
    grid = _Grid(names, data_defaults, read_plugins(options.plugins))
    combinations = [
        grid.combination(single | dict(zip(axes, values, strict=True)) | case)
        for *values, case in itertools.product(*axes.values(), cases)
    ]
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
        if not is_axis(name) or (name in ("weights", "classes") and os.path.isfile(str(value))):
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


@dataclass(frozen=True)
class _Grid:
    """What the combinations of a study share."""

    axes: list[str]
    data_defaults: Mapping[str, Any]
    plugins: Plugins

    def combination(self, chosen: Settings) -> Combination:
        own = {name: self._own(name, chosen[name]) for name in filter(is_own_setting, chosen)}
        plugins, model = self.plugins.with_values(own), str(chosen["model"])
        entry = plugins.entry(model)
        settings = layered(entry.defaults, self.data_defaults, chosen, entry.fixed)
        used = plugins.used_by(str(chosen["variant"]), model)
        recipe = validated(Recipe, settings | {"plugins": used})
        Variant(recipe.variant, table=plugins.steps())
        if recipe.encoder == "plain" and "encoder" in entry.defaults:
            raise InputError(
                f"Only the U-Nets have a plain encoder. Give {recipe.model} one of timm's."
            )
        plain = plugins.settings | recipe.in_effect()
        axes = {name: plain[name] for name in self.axes}
        return Combination(axes, recipe, self._space(chosen, recipe))

    def _space(self, chosen: Settings, recipe: Recipe) -> Space:
        entry, given = recipe.entry, (*chosen, *self.axes)
        space = {name: each for name, each in entry.space.items() if name not in given}
        for name, candidates in self._searched(chosen.get("search", {}), recipe).items():
            if name in self.axes:
                raise InputError(f"`{name}` is both an axis and in `search`. Keep one of the two.")
            if not is_own_setting(name) or name in recipe.plugins.settings:
                space[name] = candidates
        space = {name: each for name, each in space.items() if each and name not in entry.fixed}
        # Other settings' ranges depend on the optimizer, so it is drawn first.
        return dict(sorted(space.items(), key=lambda item: item[0] != "optimizer"))

    def _searched(self, search: Any, recipe: Recipe) -> dict[str, Candidates]:
        """The user's own candidates for each setting. None of them means: do not tune it."""
        if not isinstance(search, dict):
            raise InputError("`search` should map each setting to a list, or to `low` and `high`.")
        found: dict[str, Candidates] = {}
        for key, given in search.items():
            name = str(key).replace("-", "_")
            if name not in (tunable := {*TUNABLE, *self.plugins.settings}):
                raise UnknownNameError("setting in `search`:", name, sorted(tunable))
            parsed = partial(self._candidate, recipe, name)
            if isinstance(given, dict):
                bounds = validated(Range, given, f"search.{name}.")
                ends = [parsed(bounds.low), parsed(bounds.high)]
                found[name] = bounds.model_copy(update={"whole": isinstance(ends[0], int)})
            else:
                found[name] = () if given is None else tuple(map(parsed, as_list(given)))
        return found

    def _candidate(self, recipe: Recipe, name: str, value: Any) -> Any:
        if is_own_setting(name):
            return self._own(name, value, "search.")
        return getattr(validated(Recipe, recipe.model_dump() | {name: value}, "search."), name)

    def _own(self, name: str, value: Any, where: str = "") -> Any:
        """The value of a plug-in's setting, in the type of its default."""
        if not (defaults := self.plugins.settings):
            raise InputError(f"`{name}` would be a plug-in's setting, but `plugins` gives none.")
        if name not in defaults:
            raise UnknownNameError("setting of a plug-in:", name, defaults)
        kind: type = type(defaults[name])
        return getattr(validated(_holder(name, kind), {name: value}, where), name)


@cache
def _holder(name: str, kind: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {name: kind}
    config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    return create_model("Setting", __config__=config, **fields)
