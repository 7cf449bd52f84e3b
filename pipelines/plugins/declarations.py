"""`segbench.step` and `segbench.network`, which mark the functions of a plug-in."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...models.blueprint import SUPPLIED

Function = Callable[..., Any]
Marked = TypeVar("Marked", bound=Function)
Value = bool | int | float | str

MARK = "_segbench_declaration"

_KINDS = {kind.__name__: kind for kind in (bool, int, float, str)}


def step(
    function: Function | None = None,
    /,
    *,
    channels: Sequence[str] | None = None,
    needs_colour: bool = False,
    fit: Function | None = None,
    regions: Function | None = None,
) -> Any:
    """Mark a function as a preprocessing step of the same name. It stays callable as it was.

    It maps a float32 image of (height, width, bands), from 0 to 1, to floats of (height, width) or
    (height, width, channels). `channels` names those. `fit` learns an array from training images,
    and `regions` maps a whole image to integer labels that are cached. With either of the two, the
    function gets that array as its second argument.
    """
    if fit and regions:
        raise TypeError("a step takes `fit` or `regions`, and not both")
    names = (channels,) if isinstance(channels, str) else channels and tuple(channels)
    return _marking(function, lambda own: StepDeclaration(own, names, needs_colour, fit, regions))


def network(
    function: Function | None = None,
    /,
    *,
    standardize: bool = True,
    defaults: Mapping[str, Any] | None = None,
) -> Any:
    """Mark a function as a model of the same name. It stays callable as it was.

    It takes a Keras tensor of (batch, None, None, channels), and returns a tensor or a Keras model.
    With an argument `classes`, that gives logits. Without, it gives features, and segbench adds a
    head. An argument `pretrained` is true when a training starts, and false when saved weights will
    follow. `standardize` gives each input channel mean 0 and deviation 1. `defaults` are segbench's
    settings that suit this network.
    """
    return _marking(
        function, lambda own: NetworkDeclaration(own, standardize, dict(defaults or {}))
    )


@dataclass(frozen=True)
class Declaration:
    function: Function

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def line(self) -> int:
        return inspect.unwrap(self.function).__code__.co_firstlineno

    @property
    def stages(self) -> list[Function]:
        return [self.function]

    def settings(self) -> dict[str, Value]:
        """The keyword arguments that a study may set, with their defaults."""
        return {name: default for stage in self.stages for name, default in keywords(stage)}


@dataclass(frozen=True)
class StepDeclaration(Declaration):
    channels: Sequence[str] | None = None
    needs_colour: bool = False
    fit: Function | None = None
    regions: Function | None = None

    @property
    def stages(self) -> list[Function]:
        return [stage for stage in (self.fit, self.regions, self.function) if stage]


@dataclass(frozen=True)
class NetworkDeclaration(Declaration):
    standardize: bool = True
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def settings(self) -> dict[str, Value]:
        return {name: value for name, value in super().settings().items() if name not in SUPPLIED}


def keywords(function: Function) -> Iterator[tuple[str, Value]]:
    """Those whose default is a number, a text or a truth value. `sigma: float = 1` is a float."""
    for name, parameter in inspect.signature(function).parameters.items():
        if type(parameter.default) in _KINDS.values():
            annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
            yield name, _KINDS.get(annotation, type(parameter.default))(parameter.default)


def _marking(function: Function | None, declare: Callable[[Function], Declaration]) -> Any:
    def mark(function: Marked) -> Marked:
        if not inspect.isfunction(inspect.unwrap(function)):
            raise TypeError(f"only a function can be marked, and {function!r} is none")
        setattr(function, MARK, declare(function))
        return function

    return mark if function is None else mark(function)
