"""A network that the user wrote as one function. This imports no framework."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SUPPLIED = ("classes", "pretrained")
"""The arguments that we give to a function that takes them."""


@dataclass(frozen=True)
class Blueprint:
    function: Callable[..., Any]
    arguments: tuple[tuple[str, Any], ...] = ()
    standardize: bool = True

    def __call__(self, channels: Any, classes: int, pretrained: bool) -> Any:
        supplied = zip(SUPPLIED, (classes, pretrained), strict=True)
        taken = {name: value for name, value in supplied if self.takes(name)}
        return self.function(channels, **taken, **dict(self.arguments))

    def takes(self, argument: str) -> bool:
        return argument in inspect.signature(self.function).parameters

    @property
    def gives_logits(self) -> bool:
        """Otherwise it gives features, for our own head."""
        return self.takes("classes")
