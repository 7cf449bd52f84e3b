"""A plug-in's step as one of ours. All that its functions return is checked, at every call."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...errors import InputError
from ...preprocessing.steps import Step
from .declarations import Function, StepDeclaration, Value, keywords
from .files import PluginFile


def guarded(file: PluginFile, declared: StepDeclaration, arguments: Mapping[str, Value]) -> Step:
    def stage(function: Function, check: Callable[[Any, Any], np.ndarray]) -> Function:
        own = {name: arguments[name] for name, _ in keywords(function)}
        blame = f"`{getattr(function, '__name__', declared.name)}`", declared.line

        def run(first: Any, *others: np.ndarray) -> np.ndarray:
            with file.blamed(*blame):
                # Copies, since a function may write to what other steps have yet to read.
                return check(function(*map(_copied, (first, *others)), **own), first)

        run.__doc__ = function.__doc__
        return run

    return Step(
        stage(declared.function, lambda given, image: _channels(given, image, declared)),
        declared.channels,
        needs_colour=declared.needs_colour,
        segment=stage(declared.regions, _regions) if declared.regions else None,
        fit=stage(declared.fit, lambda given, _: _state(given)) if declared.fit else None,
        origin={"plugin": file.name, "sha256": file.sha256, "arguments": dict(arguments)},
    )


def _copied(given: np.ndarray | Iterable[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    return given.copy() if isinstance(given, np.ndarray) else [each.copy() for each in given]


def _array(given: Any, kinds: str, wanted: str) -> np.ndarray:
    if not hasattr(given, "__array__"):
        raise InputError(f"returned {type(given).__name__}. Return one NumPy array.")
    if (array := np.asarray(given)).dtype.kind not in kinds:
        raise InputError(f"returned {array.dtype}. Return {wanted}.")
    return array


def _channels(given: Any, image: np.ndarray, declared: StepDeclaration) -> np.ndarray:
    array = _array(given, "bf", "floats from about 0 to 1, as dividing uint8 by 255 gives")
    if array.shape[:2] != image.shape[:2] or array.ndim > 3 or not array.size:
        raise InputError(
            f"returned the shape {array.shape} for an image of {image.shape}. Return (height, "
            "width) or (height, width, channels), of the image's size."
        )
    channels = np.require(np.atleast_3d(array), np.float32, ["C", "W"])
    if declared.channels and len(declared.channels) != channels.shape[2]:
        raise InputError(
            f"returned {channels.shape[2]} channel(s), and `channels` names "
            f"{len(declared.channels)}. Name each one, or leave `channels` out."
        )
    if not np.isfinite(channels).all():
        flat = " for an image of one colour" if (image == image[0, 0]).all() else ""
        raise InputError(
            f"returned NaN or infinity{flat}. Add a small number before you divide or take a "
            "logarithm."
        )
    return channels


def _regions(given: Any, image: np.ndarray) -> np.ndarray:
    array = _array(given, "biu", "an integer label for each pixel")
    if array.shape != image.shape[:2]:
        raise InputError(
            f"returned the shape {array.shape} for an image of {image.shape}. Return (height, "
            "width)."
        )
    return np.ascontiguousarray(array, np.int32)


def _state(given: Any) -> np.ndarray:
    return _array(given, "biuf", "one array of numbers, which is stored without pickle")
