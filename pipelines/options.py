"""Every setting, defined once. The command line, the YAML file and `mlflow run` all use these."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field

from ..models import DEFAULT_MODELS, MODELS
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


class Contenders(BaseModel, frozen=True, defer_build=True):
    """What to compare"""

    variant: str = Field(
        "all", description="Steps joined by _, such as rgb_lbp. `all` is the thesis's six variants."
    )
    model: str = Field(",".join(DEFAULT_MODELS), description=f"From {', '.join(MODELS)}.")


class StudyOptions(BaseModel, frozen=True, coerce_numbers_to_str=True, defer_build=True):
    """Study"""

    trials: int = Field(
        4, ge=0, description="Optuna trials for each combination. 0 trains with the defaults."
    )
    seed: int = Field(0, ge=0, description="Seed of the study's trainings and of its tuning.")
    seeds: int = Field(1, ge=1, description="Final trainings for each combination.")
    workers: int = Field(1, ge=1, description="Trainings at once. They share the cores equally.")
    objective: Literal["miou", "dice"] = Field(
        "miou", description="The val score that tuning raises and that picks the winner."
    )
    objective_classes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        (), description="Take the objective over these classes only."
    )
    name: str | None = Field(None, description="The study's name in MLflow.")
    out: Path | None = Field(None, description="A folder for results.csv and the data check.")


class Recipe(
    Contenders, DataOptions, StepOptions, FeedOptions, ModelOptions, DeploymentOptions, frozen=True
):
    """All the settings of one training."""

    def with_values(self, values: dict[str, Any]) -> Self:
        return self.model_validate(self.model_dump() | values)

    def in_effect(self) -> dict[str, Any]:
        """The settings as plain data, with the optimizer's own defaults filled in."""
        rate, decay = self.rate_and_decay()
        return self.model_dump(mode="json") | {"learning_rate": rate, "weight_decay": decay}

    @property
    def data_options(self) -> DataOptions:
        return DataOptions.model_validate(self.model_dump())


GROUPS: tuple[type[BaseModel], ...] = (
    Contenders,
    DataOptions,
    StudyOptions,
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
    TUNABLE | BUDGETS | {"variant", "model", "size", "reduction", *DeploymentOptions.model_fields}
)
"""Settings that take several values, to be compared. Any other would change what a score means."""
