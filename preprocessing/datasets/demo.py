"""Generated scenes, in which two classes differ by colour alone, two by texture and two by shape.

They make variants differ within seconds. Scores on them say nothing about real images.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..cache import Cache, atomic
from ..labels.classes import ClassTable, Entry
from ..options import DataOptions
from ..problems import Problems
from ..sources import File, Sample
from .listing import Listing, choose_table

DEFAULTS = {
    "epochs": 5,
    "trials": 3,
    "crop": 64,
    "batch_size": 8,
    "scale": 1,
    # Every scene holds every class, so none needs help.
    "loss": "ce",
    "class_weights": "none",
    "rare_crops": 0,
}

_SIDE = 96
_IMAGES = {"train": 96, "val": 24, "test": 24}
# The two colours are equally bright, and the two textures have the same mean.
_CLASSES = {
    "background": (70, 70, 70),
    "red": (200, 95, 95),
    "green": (70, 160, 95),
    "striped": (200, 180, 120),
    "dotted": (200, 180, 120),
    "disc": (70, 110, 210),
    "cross": (70, 110, 210),
}
_TEXTURE_CONTRAST = 10
_NOISE = 4


def locate(options: DataOptions) -> Path:
    return Cache().root / "demo" / str(options.data_seed)


def read(root: Path, options: DataOptions, problems: Problems) -> Listing:
    samples = []
    for split_number, (split, count) in enumerate(_IMAGES.items()):
        for index in range(count):
            name = f"{split}/{index:03}.png"
            paths = (root / "images" / name, root / "masks" / name)
            if not all(path.exists() for path in paths):
                scene = draw_scene(np.random.default_rng([options.data_seed, split_number, index]))
                for path, array in zip(paths, scene, strict=True):
                    with atomic(path) as partial:
                        Image.fromarray(array).save(partial)
            samples.append(Sample(name, File(str(paths[0])), File(str(paths[1])), split))
    entries = tuple(Entry(name, (code,)) for code, name in enumerate(_CLASSES))
    table = choose_table(options, {"7": ClassTable(entries, "the demo's classes")})
    return Listing("generated scenes", samples, table)


def draw_scene(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An RGB image and its class ids: every class once, in the cells of a loose grid."""
    shading = cv2.resize(rng.normal(0, 12, (3, 3, 3)), (_SIDE, _SIDE))
    image = np.array(_CLASSES["background"]) + shading
    mask = np.zeros((_SIDE, _SIDE), np.uint8)
    rows, columns = np.indices(mask.shape)
    cell = _SIDE // 3
    for code, place in enumerate(rng.permutation(9)[: len(_CLASSES) - 1], start=1):
        name = list(_CLASSES)[code]
        centre = (np.array(divmod(place, 3)) + 0.5) * cell + rng.uniform(-3, 3, 2)
        angle, reach = rng.uniform(0, np.pi), rng.uniform(0.3, 0.45) * cell
        down, across = rows - centre[0], columns - centre[1]
        along = np.abs(down * np.cos(angle) + across * np.sin(angle)) / reach
        aside = np.abs(across * np.cos(angle) - down * np.sin(angle)) / reach
        inside = _shape(name, along, aside)
        fill = _CLASSES[name] + rng.normal(0, 8, 3) + _texture(name, rows, columns)[..., None]
        image[inside], mask[inside] = fill[inside], code
    image = image * rng.uniform(0.8, 1.15) + rng.normal(0, _NOISE, image.shape)
    return image.clip(0, 255).astype(np.uint8), mask


def _shape(name: str, along: np.ndarray, aside: np.ndarray) -> np.ndarray:
    if name == "disc":
        return np.less(np.hypot(along, aside), 0.9)
    square = np.less(np.maximum(along, aside), 1.0 if name == "cross" else 0.85)
    return square & (np.minimum(along, aside) < 0.3) if name == "cross" else square


def _texture(name: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if name not in ("striped", "dotted"):
        return np.zeros(rows.shape)
    phase = rows // 2 + (columns // 2 if name == "dotted" else 0)
    return np.where(phase % 2, _TEXTURE_CONTRAST, -_TEXTURE_CONTRAST)
