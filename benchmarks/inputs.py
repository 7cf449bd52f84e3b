"""Real pictures of any size. The large ones are mosaics, which compress as street scenes do."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from segbench.preprocessing.options import Size

CAMVID = Size(480, 360)


@cache
def read(path: Path) -> np.ndarray:
    """An RGB image, or a mask."""
    pixels = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels


def write(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    cv2.imwrite(path, stored, [cv2.IMWRITE_PNG_COMPRESSION, 3])


def mosaic(folder: Path, size: Size, seed: int = 0) -> np.ndarray:
    """Of one of CamVid's folders. The same seed gives an image and its mask."""
    rng, paths = np.random.default_rng(seed), _listing(folder)
    columns, rows = (-(-side // tile) for side, tile in zip(size, CAMVID, strict=True))
    grid = rng.integers(len(paths), size=(rows, columns))
    whole = np.vstack([np.hstack([read(paths[at]) for at in row]) for row in grid])
    top, left = rng.integers(np.subtract(whole.shape[:2], size.turned()) + 1)
    return np.ascontiguousarray(whole[top : top + size.height, left : left + size.width])


def small_and_large(folder: Path) -> dict[str, np.ndarray]:
    sizes = CAMVID, Size(1440, 1080)
    return {f"CamVid {size}": mosaic(folder, size) for size in sizes}


@cache
def _listing(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.png"))
