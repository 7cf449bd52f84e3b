"""Every setting, defined once. The command line, the YAML file and `mlflow run` all use these."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field

from ..models import DEFAULT_MODELS, MODELS, ModelEntry
from ..models.options import ForestOptions, ModelOptions, NetworkOptions, TrainingOptions
from ..preprocessing.options import (
    BatchOptions,
    DataOptions,
    FeedOptions,
    ScoringOptions,
    StepOptions,
    as_list,
)
from ..tracking.options import ReportOptions
from .deployment import DeploymentOptions
from .plugins import Plugins

if TYPE_CHECKING:
    from ..preprocessing.variants import Variant


class Contenders(BaseModel, frozen=True, defer_build=True):
    """What to compare"""

    variant: str = Field(
        "all", description="Steps joined by _, such as rgb_lbp. `all` is the thesis's six variants."
    )
    model: str = Field(",".join(DEFAULT_MODELS), description=f"From {', '.join(MODELS)}.")


def _as_files(value: Any) -> list[Any]:
    return [value] if os.path.isfile(str(value)) else as_list(value)


class StudyOptions(
    BaseModel, frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
):
    """Study"""

    plugins: Annotated[tuple[Path, ...], BeforeValidator(_as_files)] = Field(
        (), description="Python files with steps and networks of your own."
    )
    trials: int = Field(
        4, ge=0, description="Optuna trials for each combination. 0 trains with the defaults."
    )
    seed: int = Field(0, ge=0, description="Seed of the study's trainings and of its tuning.")
    seeds: int = Field(1, ge=1, description="Final trainings for each combination.")
    folds: int | None = Field(
        None, ge=2, description="Cross-validate the final trainings over train and val, by group."
    )
    total_minutes: float | None = Field(
        None, gt=0, description="Budget of the whole study. It sets `minutes`, alike for all."
    )
    objective: Literal["miou", "dice"] = Field(
        "miou", description="The val score that tuning raises and that picks the winner."
    )
    objective_classes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        (), description="Take the objective over these classes only."
    )
    name: str | None = Field(None, description="The study's name in MLflow.")
    out: Path | None = Field(None, description="A folder for the table, report and data check.")
    fresh: bool = Field(False, description="Train again, even where earlier work could be reused.")
    dry_run: bool = Field(
        False, description="Only print the time, memory and disk that the study would take."
    )

    @property
    def finals(self) -> int:
        """How many final trainings each combination gets."""
        return self.seeds * (self.folds or 1)


class MachineOptions(BaseModel, frozen=True, coerce_numbers_to_str=True, defer_build=True):
    """Machines"""

    workers: int | None = Field(
        None,
        ge=1,
        description="Trainings at once. Default: the fastest number with `epochs`; with `minutes`, "
        "one for each machine or GPU.",
    )
    threads: int | None = Field(
        None, ge=1, description="Threads of one training. Default: an equal share of the cores."
    )
    ray: str | None = Field(None, description="Train on the Ray cluster at HOST:PORT, or `auto`.")


class Recipe(
    Contenders, DataOptions, StepOptions, FeedOptions, ModelOptions, DeploymentOptions, frozen=True
):
    """All the settings of one training."""

    plugins: Plugins = Field(default_factory=Plugins)
    """Only those that it uses."""

    @property
    def entry(self) -> ModelEntry:
        return self.plugins.entry(self.model)

    def preprocessing(self) -> "Variant":
        from ..preprocessing.variants import Variant

        return Variant(self.variant, self, table=self.plugins.steps())

    def with_values(self, values: dict[str, Any]) -> Self:
        plugins = self.plugins.with_values(values)
        return self.model_validate(self.model_dump() | values | {"plugins": plugins})

    def in_effect(self) -> dict[str, Any]:
        """The settings as plain data, with the optimizer's own defaults filled in."""
        rate, decay = self.rate_and_decay()
        plain = self.model_dump(mode="json", exclude={"plugins"}) | self.plugins.in_effect()
        return plain | {"learning_rate": rate, "weight_decay": decay}

    def in_use(self) -> dict[str, Any]:
        """`in_effect`, less what means nothing to this model."""
        unused = self.entry.unused
        return {name: value for name, value in self.in_effect().items() if name not in unused}

    @property
    def is_on_the_clock(self) -> bool:
        """Whether a faster machine would give another result."""
        return bool(self.minutes) or self.in_use().get("epochs", "unused") is None

    @property
    def data_options(self) -> DataOptions:
        return DataOptions.model_validate(self.model_dump())


GROUPS: tuple[type[BaseModel], ...] = (
    Contenders,
    DataOptions,
    StudyOptions,
    MachineOptions,
    TrainingOptions,
    BatchOptions,
    NetworkOptions,
    ForestOptions,
    StepOptions,
    DeploymentOptions,
    ScoringOptions,
    ReportOptions,
)
SETTINGS = {name: field for group in GROUPS for name, field in group.model_fields.items()}

BUDGETS = frozenset(("epochs", "minutes"))
TUNABLE = {
    name
    for group in (TrainingOptions, BatchOptions, NetworkOptions, ForestOptions, StepOptions)
    for name in group.model_fields
} - BUDGETS
AXES = (
    TUNABLE
    | BUDGETS
    | {"variant", "model", "size", "reduction", "classes", *DeploymentOptions.model_fields}
)
"""Settings that take several values, to be compared. Any other would change what a score means."""
