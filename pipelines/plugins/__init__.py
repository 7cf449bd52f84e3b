"""Steps and networks from the user's own files. `--help` imports this, so it stays light."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel

from ...errors import UnknownNameError
from ...models import MODELS, ModelEntry
from ...models.blueprint import Blueprint
from .declarations import Declaration, NetworkDeclaration, StepDeclaration, Value
from .files import PluginFile

if TYPE_CHECKING:
    from ...models.interface import Model
    from ...preprocessing.steps import Step


def is_own_setting(name: str) -> bool:
    """Whether it is a plug-in's, as `canny.sigma` is."""
    return "." in name


class Plugins(BaseModel, frozen=True, defer_build=True):
    """Plain data, with the code as text. So it reaches any worker, and no later edit does."""

    files: tuple[PluginFile, ...] = ()
    settings: dict[str, Value] = {}
    """Each keyword argument of their functions, as `function.argument`."""

    def used_by(self, variant: str, model: str | None) -> Self:
        """Only what this variant and this model take from the files."""
        steps = variant.split("_")
        files = [file.providing(steps, [model]) for file in self.files]
        names = [name for file in files for name in file.names]
        return type(self)(
            files=tuple(file for file in files if file.names),
            settings={key: one for key, one in self.settings.items() if _owner(key) in names},
        )

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """With those of these settings that are its own."""
        settings = {name: values.get(name, own) for name, own in self.settings.items()}
        return type(self)(files=self.files, settings=settings)

    def in_effect(self) -> dict[str, Any]:
        """What runs and keys say of it."""
        return {"plugins": ", ".join(map(str, self.files)), **self.settings} if self.files else {}

    def steps(self) -> dict[str, "Step"]:
        """The table of steps, with those of the files."""
        from ...preprocessing.steps import STEPS
        from .steps import guarded

        return STEPS | {
            name: guarded(file, file.declared(StepDeclaration)[name], self._arguments(name))
            for file in self.files
            for name in file.steps
        }

    def entry(self, model: str) -> ModelEntry:
        """A line of the table of models, or the like of one for a network of the files."""
        if model in MODELS:
            return MODELS[model]
        if not (file := self.file_of(model)):
            own = (name for file in self.files for name in file.networks)
            raise UnknownNameError("model", model, [*MODELS, *own])
        declared = file.declared(NetworkDeclaration)[model]
        arguments = tuple(self._arguments(model).items())
        blueprint = Blueprint(declared.function, arguments, declared.standardize)
        return ModelEntry.of(blueprint, declared.defaults)

    def load(self, model: str, folder: Path) -> "Model":
        kind = self.entry(model).load()
        with self.blamed(model):
            return kind.load(folder)

    def blamed(self, name: str) -> AbstractContextManager[None]:
        """If this step or network is a plug-in's, tell any error by that file and its line."""
        if not (file := self.file_of(name)):
            return nullcontext()
        return file.blamed(f"`{name}`", file.declared(Declaration)[name].line)

    def file_of(self, name: str) -> PluginFile | None:
        return next((file for file in self.files if name in file.names), None)

    def _arguments(self, name: str) -> dict[str, Value]:
        own = {key: value for key, value in self.settings.items() if _owner(key) == name}
        return {key.partition(".")[2]: value for key, value in own.items()}


def _owner(setting: str) -> str:
    return setting.partition(".")[0]
