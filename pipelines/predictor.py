"""A trained model with its preprocessing and postprocessing: an image in, a full-size mask out."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..models.decision import best_ids, best_probability, centres
from ..models.runtimes.interface import Scorer, Threads
from ..preprocessing.images import select_bands
from ..preprocessing.options import Size
from ..preprocessing.parallel import usable_cores
from ..preprocessing.rasters import Raster, decode
from ..preprocessing.resizing import oriented, reduce_image
from ..preprocessing.sources import File
from ..preprocessing.variants import Variant
from .deployment import Tiles
from .inference.framing import is_framed
from .inference.manifest import Manifest
from .inference.postprocessing import average_views, refine
from .inference.tiling import Axis, Band, Stretch, Tiling
from .plugins.files import PluginError
from .plugins.trust import require_trust

STEP_STATE = "steps.npz"


class Segmentation(NamedTuple):
    ids: np.ndarray
    confidence: np.ndarray | None
    """The probability of the best class, with 255 for certain."""


@dataclass(frozen=True)
class Predictor:
    """Several threads may use one at once."""

    manifest: Manifest
    model: Scorer
    step_state: Mapping[str, np.ndarray]
    images_at_once: int = 1

    @classmethod
    def load(
        cls, folder: Path | str, images_at_once: int = 1, native: bool = False, trust: bool = False
    ) -> Self:
        """An exported or a saved predictor.

        The cores are shared among `images_at_once`: one is quickest for each image, and one for
        each core gets through the most. `native` loads the weights that it was converted from.
        `trust` runs its plug-ins even if no study of this user's has run them.
        """
        folder = Path(folder)
        manifest = Manifest.read(folder)
        exported = None if native else manifest.deployment.export_format
        plugins = manifest.plugins_in_use(native=not exported)
        if not trust:
            require_trust(plugins.files)
        threads = Threads(images_at_once, max(1, allowed_threads() // images_at_once))
        load: Callable[[], Scorer] = partial(plugins.load, manifest.model, folder)
        if exported:
            load = partial(exported.load(), folder / exported.files[0], threads)
        try:
            plugins.steps()  # A step whose file cannot run fails now.
            with np.load(folder / STEP_STATE) as step_state:
                return cls(manifest, load(), dict(step_state), images_at_once)
        except PluginError as error:
            raise InputError(f"The model's plug-in failed. {error}") from error
        except Exception as error:  # Each runtime has its own errors for a damaged file.
            raise InputError(
                f"The model in {folder} cannot be loaded ({str(error).strip()[-200:]}). "
                "Copy or export it again."
            ) from error

    def save_preprocessing(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.manifest.write(folder)
        np.savez(folder / STEP_STATE, allow_pickle=False, **self.step_state)

    def __call__(self, image: Path | str | bytes | np.ndarray, tiles: Tiles = "auto") -> np.ndarray:
        """The class ids of a file, a file's bytes or an array of (height, width, bands)."""
        try:
            return self.segment(self.pixels(_raster(image)), tiles).ids
        except InputError as error:
            name = image if isinstance(image, Path | str) else "The image"
            raise InputError(f"{name} {error}") from None

    def segment(
        self, pixels: np.ndarray, tiles: Tiles = "auto", confidence: bool = False
    ) -> Segmentation:
        height, width, _ = pixels.shape
        ids = np.empty((height, width), self.ids.dtype)
        certainty = np.empty((height, width), np.uint8) if confidence else None
        for scores, rows, columns in self._bands(pixels, tiles):
            place, positions = (rows.pixels, columns.pixels), (rows.positions, columns.positions)
            ids[place] = best_ids(scores, *positions, self.ids)
            if certainty is not None:
                certainty[place] = best_probability(scores, *positions)
        return Segmentation(ids, certainty)

    def is_tiled(self, pixels: np.ndarray, tiles: Tiles = "auto") -> bool:
        """Unasked, a far larger image is, unless it is only a sharper view of the usual scene."""
        manifest = self.manifest
        return manifest.is_tiled(Size(pixels.shape[1], pixels.shape[0]), tiles) and (
            tiles == "always" or not is_framed(pixels, manifest.framing, manifest.typical_size)
        )

    def pixels(self, raster: Raster) -> np.ndarray:
        return select_bands(raster, self.manifest.intake.channels)

    def scores(self, image: np.ndarray, channels: np.ndarray | None = None) -> np.ndarray:
        """The postprocessed logits of an image at the working size, whose channels may be known."""
        channels = self.variant(image) if channels is None else channels
        return refine(self.infer(image, channels), image, self.manifest.deployment)

    def infer(self, image: np.ndarray, channels: np.ndarray) -> np.ndarray:
        def score(view: np.ndarray) -> np.ndarray:
            return self.model.predict_scores(self.variant(view))

        scores = self.model.predict_scores(channels)
        return average_views(scores, image, score, self.manifest.deployment)

    def mask(self, scores: np.ndarray, height: int, width: int) -> np.ndarray:
        _, rows, columns = _whole(scores, height, width)
        return best_ids(scores, rows.positions, columns.positions, self.ids)

    @cached_property
    def variant(self) -> Variant:
        manifest, table = self.manifest, self.manifest.plugins_in_use(native=False).steps()
        return Variant(manifest.variant, manifest.steps, self.step_state, table)

    @cached_property
    def ids(self) -> np.ndarray:
        ids = [each.id for each in self.manifest.classes]
        return np.array(ids, np.uint8 if max(ids) < 256 else np.uint16)

    def _bands(self, pixels: np.ndarray, tiles: Tiles) -> Iterator[Band]:
        (height, width, _), intake = pixels.shape, self.manifest.intake
        if not self.is_tiled(pixels, tiles):
            return iter([_whole(self.scores(intake(pixels)), height, width)])

        def score(rows: slice, columns: slice, size: Size) -> np.ndarray:
            crop = np.ascontiguousarray(pixels[rows, columns])
            return self.scores(intake.scale(reduce_image(crop, size, intake.reduction)))

        typical = self.manifest.typical_size
        columns, rows = map(Axis, (width, height), typical, oriented(intake.size, typical))
        return Tiling(rows, columns, len(self.ids), score, self.images_at_once).bands()


def allowed_threads() -> int:
    """OMP_NUM_THREADS, by which a study shares the cores among its workers, or else every core."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return (int(asked) if asked.isdigit() else 0) or usable_cores()


def _whole(scores: np.ndarray, height: int, width: int) -> Band:
    rows, columns = centres(scores.shape[0], height), centres(scores.shape[1], width)
    return Band(scores, Stretch(slice(None), rows), Stretch(slice(None), columns))


def _raster(image: Path | str | bytes | np.ndarray) -> Raster:
    if isinstance(image, np.ndarray):
        if image.ndim not in (2, 3) or not image.size:
            raise InputError(f"has the shape {image.shape}, not (height, width, bands).")
        return Raster(np.atleast_3d(image))
    return decode(image) if isinstance(image, bytes) else File(str(image)).read()
