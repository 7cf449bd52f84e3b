"""segbench.json: all that a predictor needs besides its model's own files."""

import json
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from ...errors import InputError, refuse_newer_format
from ...models import MODELS
from ...preprocessing.images import Intake
from ...preprocessing.labels.classes import SemanticClass
from ...preprocessing.options import Size, StepOptions
from ..deployment import DeploymentOptions, Tiles

FORMAT_VERSION = 1
MANIFEST = "segbench.json"

_TILED_PAST_A_FACTOR_OF = 2
# What a predictor and `segbench predict` import. MLflow would take ten seconds to infer this, and
# get it wrong.
_REQUIREMENTS = (
    "filelock imagecodecs numba numpy opencv-python-headless pillow platformdirs psutil pydantic "
    "pyyaml rich scikit-image scipy tifffile typer xxhash"
).split()


class Manifest(BaseModel, frozen=True):
    """Models get shared, so it holds no path and no pixel of the user's."""

    version: int = FORMAT_VERSION
    model: str
    variant: str
    steps: StepOptions
    intake: Intake
    classes: tuple[SemanticClass, ...]
    typical_size: Size
    """Of the data's images. With the working size, it gives the scale that the model knows."""
    longest_sides: tuple[int, int]
    """The longest short side and the longest long side among the data's images."""
    digests: dict[str, str] = {}
    """Of the data's images and of its val and test, by which to know them again."""
    deployment: DeploymentOptions = DeploymentOptions()
    exported_from: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} holds no {MANIFEST}, so it is not a segbench predictor.")
        try:
            stored = json.loads(path.read_bytes())
            refuse_newer_format(folder, "model", stored["version"], FORMAT_VERSION)
            return cls.model_validate(stored)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. Copy or export the model again.") from error

    def is_tiled(self, size: Size, tiles: Tiles = "auto") -> bool:
        """Shrinking a much larger image to the working size would shrink its objects too."""
        sides = zip(sorted(size), self.longest_sides, strict=True)
        is_large = any(side > _TILED_PAST_A_FACTOR_OF * known for side, known in sides)
        return is_large if tiles == "auto" else tiles == "always"

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2), encoding="utf-8")
        exported = self.deployment.export_format
        own = [exported.runner.replace("_", "-")] if exported else MODELS[self.model].requirements
        pins = "".join(f"{_pinned(package)}\n" for package in sorted([*_REQUIREMENTS, *own]))
        (folder / "requirements.txt").write_text(pins, encoding="utf-8")


def _pinned(package: str) -> str:
    try:
        return f"{package}=={version(package)}"
    except PackageNotFoundError:  # Installed under another name, such as tensorflow-cpu.
        return package
