"""A variant: the steps that turn an image into a model's input channels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError, UnknownNameError
from .options import StepOptions
from .steps import STEPS

Regions = Mapping[str, np.ndarray]
"""The region map of each step that has one, by the step's name."""

_BAND_NAMES = {1: ("grey",), 3: ("red", "green", "blue")}


class Variant:
    """Steps joined by `_`, such as `rgb_lbp`. Calling it stacks their channels."""

    def __init__(
        self,
        name: str,
        options: StepOptions | None = None,
        state: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        names = name.split("_")
        for step in names:
            if step not in STEPS:
                raise UnknownNameError(f"step in variant '{name}':", step, STEPS)
        if len(set(names)) < len(names):
            raise InputError(f"Variant '{name}' names a step twice. Name each one once.")
        self.name = name
        self.options = options or StepOptions()
        self.state = dict(state or {})
        """What steps have learned from the training split, by the step's name."""
        self._steps = {step: STEPS[step] for step in names}

    @property
    def needs_colour(self) -> bool:
        return any(step.needs_colour for step in self._steps.values())

    @property
    def segmenting_steps(self) -> list[str]:
        return [name for name, step in self._steps.items() if step.segment]

    def channels(self, bands: int) -> list[str]:
        """The name of each channel, for images with this many bands."""
        band_names = _BAND_NAMES.get(bands) or [f"band {band + 1}" for band in range(bands)]
        return [
            f"{name}.{channel}"
            for name, step in self._steps.items()
            for channel in step.channels or band_names
        ]

    def arguments(self, step: str) -> dict[str, Any]:
        settings = self._steps[step].settings
        return {argument: getattr(self.options, name) for argument, name in settings.items()}

    def segment(self, step: str, image: np.ndarray) -> np.ndarray:
        segment = self._steps[step].segment
        assert segment is not None
        return segment(image, **self.arguments(step))

    def __call__(self, image: np.ndarray, regions: Regions | None = None) -> np.ndarray:
        """A float32 image to (height, width, channels). Regions are computed unless given."""
        if regions is None:
            regions = {step: self.segment(step, image) for step in self.segmenting_steps}
        parts = [
            step.derive(image, regions[name])
            if step.segment
            else step.derive(image, **self.arguments(name))
            for name, step in self._steps.items()
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
