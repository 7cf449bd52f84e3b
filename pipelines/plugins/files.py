"""One plug-in: its text, how it is run, and how its errors are told."""

import builtins
import hashlib
import re
import sys
import tempfile
import threading
import traceback
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar

from pydantic import BaseModel, Field

from ... import __name__ as our_package
from ...errors import InputError, SegbenchError
from .declarations import MARK, Declaration

Declared = TypeVar("Declared", bound=Declaration)

IS_RUNNING = ContextVar("a plug-in's file is being run", default=False)

_LONGEST_CAUSE = 400
_ONE_AT_A_TIME = threading.RLock()


class PluginError(SegbenchError):
    """A plug-in's code failed. In a study, that ends only the combinations that use it."""


class PluginFile(BaseModel, frozen=True, defer_build=True):
    name: str = Field(pattern=r"^[^/\\]+\.py$")
    text: str = Field(repr=False)
    steps: tuple[str, ...] = ()
    networks: tuple[str, ...] = ()
    step_packages: tuple[str, ...] = ()
    """What it imports outside its networks' functions, by the names that pip knows."""
    network_packages: tuple[str, ...] = ()
    """All that it imports."""

    def __str__(self) -> str:
        return f"{self.name} ({self.sha256[:16]})"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def names(self) -> tuple[str, ...]:
        return self.steps + self.networks

    def providing(self, steps: Container[object], networks: Container[object]) -> Self:
        return self.model_copy(
            update={
                "steps": tuple(name for name in self.steps if name in steps),
                "networks": tuple(name for name in self.networks if name in networks),
            }
        )

    def declared(self, kind: type[Declared]) -> dict[str, Declared]:
        """Its marked functions of this kind. The file is run once in a process."""
        functions = filter(callable, list(vars(self._module()).values()))
        marks = (getattr(each, "__dict__", {}).get(MARK) for each in functions)
        return {each.name: each for each in marks if isinstance(each, kind)}

    def at(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name

    @contextmanager
    def blamed(self, what: str, line: int | None = None) -> Iterator[None]:
        """Tell any error by the last line of this file that led to it, or else by this line."""
        try:
            yield
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            where = self.at(self._line_of(error) or line)
            if isinstance(error, InputError):
                raise PluginError(f"{where}: {what} {error}") from error
            raise PluginError(f"{where}: {what} raised {_cause(error)}") from error

    @property
    def _module_name(self) -> str:
        return f"{our_package}_plugin_{self.sha256}"

    def _module(self) -> ModuleType:
        """Under a name that holds its hash, so that two versions can be loaded side by side."""
        with _ONE_AT_A_TIME:
            if self._module_name not in sys.modules:
                sys.modules[self._module_name] = module = ModuleType(self._module_name)
                try:
                    with self.blamed("running the file"):
                        copy_context().run(self._run, module)
                except BaseException:
                    del sys.modules[self._module_name]
                    raise
            return sys.modules[self._module_name]

    def _run(self, module: ModuleType) -> None:
        """From a copy in an empty folder: what lies beside the original would not travel."""
        scratch = tempfile.TemporaryDirectory(prefix="segbench-plugin-")
        path = Path(scratch.name, self.name)
        path.write_text(self.text, encoding="utf-8")
        own = vars(builtins) | {"__import__": _import}
        vars(module).update(__file__=str(path), __builtins__=own, __scratch__=scratch)
        IS_RUNNING.set(True)
        exec(compile(self.text, path, "exec"), vars(module))

    def _line_of(self, error: BaseException) -> int | None:
        """Keras raises an error anew from each layer, so the first of the chain is the nearest."""
        earlier = error.__cause__ or error.__context__
        frames = traceback.walk_tb(error.__traceback__)
        own = [at for frame, at in frames if frame.f_globals.get("__name__") == self._module_name]
        return (self._line_of(earlier) if earlier else None) or (own[-1] if own else None)


def _import(name: str, *arguments: Any, **options: Any) -> ModuleType:
    """To a plug-in, `segbench` is the one that runs it. In an MLflow model, that is a copy."""
    return builtins.__import__(re.sub(r"^segbench\b", our_package, name), *arguments, **options)


def _cause(error: BaseException) -> str:
    text = re.sub(r"\x1b\[\d+m", "", str(error)).partition("Arguments received by")[0]
    cause = f"{type(error).__name__}: {' '.join(text.split())[:_LONGEST_CAUSE]}".rstrip(":. ")
    if isinstance(error, FileNotFoundError):
        return f"{cause}. Only the plug-in's own file travels with a model, and none beside it."
    if isinstance(error, ModuleNotFoundError):
        return f"{cause}. Install the package that holds it."
    return f"{cause}."
