"""What these commands are told, checked."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from ...errors import UnknownNameError
from ..settings import validated

Options = TypeVar("Options", bound=BaseModel)


class Arguments:
    def __init__(self, given: Mapping[str, Any], known: Iterable[str]) -> None:
        known = list(known)
        for name in given.keys() - known:
            raise UnknownNameError("setting", name, known)
        # `mlflow run` passes an empty text for each default of its own.
        self._given = {name: value for name, value in given.items() if value not in (None, "")}

    def among(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self._given[name] for name in names if name in self._given}

    def parsed(self, kind: type[Options]) -> Options:
        return validated(kind, self._given)
