"""A predictor written to a folder, converted for the runtime that it will run on."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from ..errors import SegbenchError
from ..models.interface import Model
from ..models.runtimes.interface import Calibration, Convertible
from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.resizing import oriented
from ..preprocessing.survey import Example
from .deployment import DeploymentOptions, is_network
from .predictor import Predictor

_CALIBRATION_IMAGES = 48


def convert(
    native: Predictor, options: DeploymentOptions, dataset: Dataset, folder: Path
) -> Predictor:
    """Write what running under these options takes. Returns the native model with their manifest.

    A converted network's own weights are not written. A forest is never converted.
    """
    if not is_network(native.manifest.model):
        options = options.model_copy(update={"runtime": "native"})
    native = replace(native, manifest=native.manifest.model_copy(update={"deployment": options}))
    native.save_preprocessing(folder)
    if exported := options.export_format:
        network, int8 = cast(Convertible, native.model), options.runtime.endswith("_int8")
        runtime, calibration = exported.load(), _calibration(native, dataset)
        try:
            runtime.write(network, folder / exported.files[0], calibration, int8)
        except Exception as error:  # Each converter has its own errors.
            raise SegbenchError(
                f"{native.manifest.model} could not be converted to {options.runtime} "
                f"({str(error).strip()[:300]}). Try another format."
            ) from error
    else:
        save_weights(native, folder)
    return native


def save_weights(native: Predictor, folder: Path) -> None:
    cast(Model, native.model).save(folder)


def _calibration(predictor: Predictor, dataset: Dataset) -> Calibration:
    intake, train = predictor.manifest.intake, dataset.splits["train"]
    sizes = [oriented(intake.size, example.size) for example in train]
    commonest = Counter(sizes).most_common(1)[0][0]
    alike = [example for example, size in zip(train, sizes, strict=True) if size == commonest]

    def channels(example: Example) -> np.ndarray:
        return predictor.variant(intake.scale(dataset.cache.load(example.image.key)))

    return Calibration(evenly_spaced(alike, _CALIBRATION_IMAGES), channels)
