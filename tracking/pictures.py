"""The small pictures that a final run keeps, so that a report needs neither data nor model."""

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from PIL import Image

from ..errors import refuse_newer_format
from ..preprocessing.dataset import evenly_spaced

FORMAT_VERSION = 1
FILE = "pictures.npz"

_LONGEST_SIDE = 256
_MOST_CHANNELS_OF_A_STEP = 6


class Scene(NamedTuple):
    """One val image. Labels are positions in the list of classes, and negative where ignored."""

    name: str
    wrong_share: float
    photo: bytes
    truth: np.ndarray
    predicted: np.ndarray

    @classmethod
    def shrunk(cls, name: str, wrong_share: float, rgb: np.ndarray, *labels: np.ndarray) -> "Scene":
        size, nearest = _small_size(rgb), Image.Resampling.NEAREST
        truth, predicted = (
            np.asarray(Image.fromarray(each.astype(np.int32)).resize(size, nearest), np.int16)
            for each in labels
        )
        return cls(name, wrong_share, _small_jpeg(rgb), truth, predicted)


@dataclass(frozen=True)
class Pictures:
    samples: list[Scene]
    """The same images for every combination."""
    worst: list[Scene]
    channels: dict[str, bytes]
    """The model's input for the first sample, by the channel's name."""

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"version": FORMAT_VERSION}
        for kind, scenes in (("samples", self.samples), ("worst", self.worst)):
            for index, scene in enumerate(scenes):
                fields = scene._asdict() | {"photo": np.frombuffer(scene.photo, np.uint8)}
                arrays |= {f"{kind}/{index}/{name}": value for name, value in fields.items()}
        for name, jpeg in self.channels.items():
            arrays[f"channels/{name}"] = np.frombuffer(jpeg, np.uint8)
        np.savez_compressed(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path, FORMAT_VERSION)

        def scenes(kind: str) -> list[Scene]:
            found: list[Scene] = []
            while f"{kind}/{len(found)}/name" in arrays:
                name, share, photo, *labels = (
                    arrays[f"{kind}/{len(found)}/{field}"] for field in Scene._fields
                )
                found.append(Scene(str(name), float(share), photo.tobytes(), *labels))
            return found

        channels = {
            key.removeprefix("channels/"): jpeg.tobytes()
            for key, jpeg in arrays.items()
            if key.startswith("channels/")
        }
        return cls(scenes("samples"), scenes("worst"), channels)


def channel_pictures(planes: dict[str, np.ndarray]) -> dict[str, bytes]:
    """Each channel in grey, from its own lowest value to its highest."""
    pictures = {}
    for name, plane in _some_of_each_step(planes):
        raised = plane.astype(np.float32) - plane.min()
        pictures[name] = _small_jpeg(np.rint(255 * raised / (raised.max() or 1)).astype(np.uint8))
    return pictures


def load_arrays(path: Path, version: int) -> dict[str, np.ndarray]:
    with np.load(path) as file:
        refuse_newer_format(path.name, path.stem, file["version"], version)
        return dict(file)


def encoded(image: Image.Image, kind: Literal["JPEG", "PNG"]) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, quality=80)
    return file.getvalue()


def _some_of_each_step(planes: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    for _, own in itertools.groupby(planes.items(), key=lambda item: item[0].partition(".")[0]):
        yield from evenly_spaced(list(own), _MOST_CHANNELS_OF_A_STEP)


def _small_size(pixels: np.ndarray) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    zoom = min(1, _LONGEST_SIDE / max(height, width))
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def _small_jpeg(pixels: np.ndarray) -> bytes:
    small = Image.fromarray(pixels).resize(_small_size(pixels), Image.Resampling.BOX)
    return encoded(small, "JPEG")
