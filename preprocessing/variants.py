"""A variant: the steps that turn an image into a model's input channels."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, UnknownNameError
from .options import StepOptions
from .steps import STEPS, ChannelKind, Step
from .steps.stacking import Derived, stack

Regions = Mapping[str, np.ndarray]
"""The region map of each step that has one, by the step's name."""

_BAND_NAMES = {1: ("grey",), 3: ("red", "green", "blue")}
_SIDE_OF_A_TRY = 128


class Family(NamedTuple):
    """The channels that come from one step."""

    kind: ChannelKind
    start: int
    stop: int

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)


class Variant:
    """Steps joined by `_`, such as `rgb_lbp`. Calling it stacks their channels."""

    def __init__(
        self,
        name: str,
        options: StepOptions | None = None,
        state: Mapping[str, np.ndarray] | None = None,
        table: Mapping[str, Step] = STEPS,
    ) -> None:
        names = name.split("_")
        for step in names:
            if step not in table:
                raise UnknownNameError(f"step in variant '{name}':", step, table)
        if len(set(names)) < len(names):
            raise InputError(f"Variant '{name}' names a step twice. Name each one once.")
        self.name = name
        self.options = options or StepOptions()
        self.state = dict(state or {})
        """What steps have learned from the training split, by the step's name."""
        self.steps = {step: table[step] for step in names}

    @property
    def needs_colour(self) -> bool:
        return any(step.needs_colour for step in self.steps.values())

    @property
    def segmenting_steps(self) -> list[str]:
        return [name for name, step in self.steps.items() if step.segment]

    @property
    def unfitted_steps(self) -> list[str]:
        return [name for name, step in self.steps.items() if step.fit and name not in self.state]

    def channels(self, bands: int) -> list[str]:
        """The name of each channel, for images with this many bands."""
        return [f"{step}.{name}" for step in self.steps for name in self._names(step, bands)]

    def families(self, bands: int) -> list[Family]:
        counts = [len(self._names(step, bands)) for step in self.steps]
        return [
            Family(step.kind, stop - count, stop)
            for step, count, stop in zip(
                self.steps.values(), counts, accumulate(counts), strict=True
            )
        ]

    def arguments(self, step: str) -> dict[str, Any]:
        settings = self.steps[step].settings
        return {argument: getattr(self.options, name) for argument, name in settings.items()}

    def facts(self, step: str) -> dict[str, Any]:
        """All that decides what a step gives, besides the images and our own code."""
        return self.arguments(step) | dict(self.steps[step].origin)

    def segment(self, step: str, image: np.ndarray) -> np.ndarray:
        segment = self.steps[step].segment
        assert segment is not None
        return segment(image, **self.arguments(step))

    def fit(self, step: str, images: Iterable[np.ndarray]) -> None:
        fit = self.steps[step].fit
        assert fit is not None
        self.state[step] = fit(images, **self.arguments(step))

    def __call__(self, image: np.ndarray, regions: Regions | None = None) -> np.ndarray:
        """A float32 image to (height, width, channels). Regions are computed unless given."""
        if regions is None:
            regions = {step: self.segment(step, image) for step in self.segmenting_steps}
        return stack([self._derive(step, image, regions) for step in self.steps])

    def _derive(self, name: str, image: np.ndarray, regions: Regions) -> Derived:
        step = self.steps[name]
        if step.segment:
            return step.derive(image, regions[name])
        if step.fit:
            return step.derive(image, self.state[name])
        return step.derive(image, **self.arguments(name))

    def _names(self, step: str, bands: int) -> Sequence[str]:
        names = self.steps[step].channels
        if callable(names):
            return names(**self.arguments(step))
        if not names and self.steps[step].origin:
            return [str(number + 1) for number in range(self._count(step, bands))]
        return names or _BAND_NAMES.get(bands) or [f"band {band + 1}" for band in range(bands)]

    def _count(self, step: str, bands: int) -> int:
        """The channels that a step gives for noise. One that is not yet fitted gives none."""
        if step in self.unfitted_steps:
            return 0
        noise = np.random.default_rng(0).random((_SIDE_OF_A_TRY, _SIDE_OF_A_TRY, bands), np.float32)
        return int(Variant(step, self.options, self.state, self.steps)(noise).shape[2])
