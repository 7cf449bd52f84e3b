"""A trained model with its preprocessing: an image in, a full-size mask out."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from ..errors import InputError
from ..models import MODELS
from ..models.decision import best_labels
from ..models.interface import Model
from ..preprocessing.images import Intake, select_bands
from ..preprocessing.labels.classes import SemanticClass
from ..preprocessing.options import StepOptions
from ..preprocessing.rasters import Raster, decode
from ..preprocessing.sources import File
from ..preprocessing.variants import Variant

FORMAT_VERSION = 1

_MANIFEST = "segbench.json"
_STEP_STATE = "steps.npz"


class Manifest(BaseModel, frozen=True):
    """All that a predictor needs besides its model's own files."""

    version: int = FORMAT_VERSION
    model: str
    variant: str
    steps: StepOptions
    intake: Intake
    classes: tuple[SemanticClass, ...]


@dataclass(frozen=True)
class Predictor:
    manifest: Manifest
    model: Model
    step_state: Mapping[str, np.ndarray]

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        path = Path(folder, _MANIFEST)
        if not path.is_file():
            raise InputError(f"{folder} holds no {_MANIFEST}, so it is not a segbench predictor.")
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise InputError(f"{folder} has model format {stored['version']}. Upgrade segbench.")
        manifest = Manifest.model_validate(stored)
        with np.load(Path(folder, _STEP_STATE)) as step_state:
            return cls(manifest, MODELS[manifest.model].load().load(Path(folder)), dict(step_state))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        (folder / _MANIFEST).write_text(self.manifest.model_dump_json(indent=2), encoding="utf-8")
        np.savez(folder / _STEP_STATE, allow_pickle=False, **self.step_state)
        self.model.save(folder)

    def __call__(self, image: Path | str | bytes | np.ndarray) -> np.ndarray:
        """The class ids of a file, a file's bytes or an array of (height, width, bands)."""
        try:
            pixels = self.pixels(_raster(image))
            channels = self.channels(pixels)
        except InputError as error:
            name = image if isinstance(image, Path | str) else "The image"
            raise InputError(f"{name} {error}") from None
        return self.mask(self.model.predict_scores(channels), *pixels.shape[:2])

    def pixels(self, raster: Raster) -> np.ndarray:
        return select_bands(raster, self.manifest.intake.channels)

    def channels(self, pixels: np.ndarray) -> np.ndarray:
        return self._variant(self.manifest.intake(pixels))

    def mask(self, scores: np.ndarray, height: int, width: int) -> np.ndarray:
        return self._ids.take(best_labels(scores, height, width))

    @cached_property
    def _variant(self) -> Variant:
        return Variant(self.manifest.variant, self.manifest.steps, self.step_state)

    @cached_property
    def _ids(self) -> np.ndarray:
        ids = [each.id for each in self.manifest.classes]
        return np.array(ids, np.uint8 if max(ids) < 256 else np.uint16)


def _raster(image: Path | str | bytes | np.ndarray) -> Raster:
    if isinstance(image, np.ndarray):
        return Raster(np.atleast_3d(image))
    return decode(image) if isinstance(image, bytes) else File(str(image)).read()
