"""segbench.json: all that a predictor needs besides its model's own files."""

import json
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from ...errors import InputError, refuse_newer_format
from ...models import MODELS
from ...preprocessing.images import Intake
from ...preprocessing.labels.classes import SemanticClass
from ...preprocessing.options import Size, StepOptions
from ...preprocessing.text_files import read_text, write_json
from ..deployment import DeploymentOptions, Tiles
from ..plugins import Plugins
from ..plugins.files import PluginFile

FORMAT_VERSION = 2
"""Only a model with a plug-in needs it. Any other is written as 1, which older versions load."""
MANIFEST = "segbench.json"
PLUGINS = "plugins"

_TILED_PAST_A_FACTOR_OF = 2
# What a predictor and `segbench predict` import. MLflow would take ten seconds to infer this, and
# get it wrong.
_REQUIREMENTS = (
    "filelock imagecodecs numba numpy opencv-python-headless pillow platformdirs psutil pydantic "
    "pyyaml rich scikit-image scipy tifffile typer xxhash"
).split()


class Manifest(BaseModel, frozen=True):
    """Models get shared, so it holds no path and no pixel of the user's."""

    model: str
    variant: str
    steps: StepOptions
    plugins: Plugins = Plugins()
    intake: Intake
    classes: tuple[SemanticClass, ...]
    typical_size: Size
    """Of the data's images. With the working size, it gives the scale that the model knows."""
    longest_sides: tuple[int, int]
    """The longest short side and the longest long side among the data's images."""
    framing: tuple[float, ...] = ()
    """The pattern of light that the data's images share, if they are whole views."""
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
            for file in stored.get(PLUGINS, {}).get("files", ()):
                file["text"] = _read_plugin(folder, file)
            return cls.model_validate(stored)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged. Copy or export the model again.") from error

    def is_tiled(self, size: Size, tiles: Tiles = "auto") -> bool:
        """Shrinking a much larger image to the working size would shrink its objects too."""
        sides = zip(sorted(size), self.longest_sides, strict=True)
        is_large = any(side > _TILED_PAST_A_FACTOR_OF * known for side, known in sides)
        return is_large if tiles == "auto" else tiles == "always"

    def plugins_in_use(self, native: bool) -> Plugins:
        """A network that has been converted no longer needs its code."""
        return self.plugins.used_by(self.variant, self.model if native else None)

    def write(self, folder: Path) -> None:
        stored = {"version": 1} | self.model_dump(mode="json", exclude={PLUGINS})
        if self.plugins.files or self.model not in MODELS:
            files = [_write_plugin(folder, file) for file in self.plugins.files]
            plugins = {"files": files, "settings": self.plugins.settings}
            stored |= {"version": FORMAT_VERSION, PLUGINS: plugins}
        write_json(folder / MANIFEST, stored)
        pins = "".join(f"{_pinned(package)}\n" for package in self._requirements())
        (folder / "requirements.txt").write_text(pins, encoding="utf-8")

    def _requirements(self) -> list[str]:
        exported = self.deployment.export_format
        packages = [*_REQUIREMENTS]
        packages += [exported.runner] if exported else self.plugins.entry(self.model).requirements
        for file in self.plugins_in_use(native=not exported).files:
            packages += file.network_packages if file.networks else file.step_packages
        return sorted({package.lower().replace("_", "-") for package in packages})


def _write_plugin(folder: Path, file: PluginFile) -> dict[str, Any]:
    """As a file of its own, for people to read before they trust it."""
    record = file.model_dump(exclude={"text"}) | {"sha256": file.sha256}
    (folder / PLUGINS).mkdir(exist_ok=True)
    _plugin_path(folder, record).write_text(file.text, encoding="utf-8")
    return record


def _read_plugin(folder: Path, record: dict[str, Any]) -> str:
    path = _plugin_path(folder, record)
    file = PluginFile(name=record["name"], text=read_text(path))
    if file.sha256 != record["sha256"]:
        raise InputError(f"{path} was changed after the training. Copy or export the model again.")
    return file.text


def _plugin_path(folder: Path, record: dict[str, Any]) -> Path:
    return folder / PLUGINS / Path(f"{record['sha256'][:8]}-{record['name']}").name


def _pinned(package: str) -> str:
    try:
        return f"{package}=={version(package)}"
    except PackageNotFoundError:  # Installed under another name, such as tensorflow-cpu.
        return package
