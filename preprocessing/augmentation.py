"""Random changes to an image, made before any channel is derived from it."""

from typing import NamedTuple

import cv2
import numpy as np

from .images import to_grey
from .options import BatchOptions, Size
from .resizing import reduce_image, resize_labels

Point = tuple[int, int]
"""A row and a column."""


class View(NamedTuple):
    """A random window on an image. The same view is taken of its labels and its regions."""

    rows: slice
    columns: slice
    size: Size
    """What the window is zoomed to. It is less than the crop where the image is too small."""
    mirrored: bool
    quarter_turns: int

    @classmethod
    def draw(
        cls,
        image: Size,
        crop: Size,
        centre: Point | None,
        options: BatchOptions,
        rng: np.random.Generator,
    ) -> "View":
        zoom = options.scale ** rng.uniform(-1, 1)
        quarter_turns = int(rng.integers(4)) if options.turns else 0
        crop = crop.turned() if quarter_turns % 2 else crop

        def span(length: int, wanted: int, middle: int) -> tuple[slice, int]:
            taken = min(length, max(1, round(wanted / zoom)))
            start = min(max(middle - taken // 2, 0), length - taken)
            zoomed = wanted if taken < length else min(wanted, round(taken * zoom))
            return slice(start, start + taken), zoomed

        # Drawing the centre, not the corner, gives the borders their share of crops.
        row, column = centre or (int(rng.integers(image.height)), int(rng.integers(image.width)))
        rows, height = span(image.height, crop.height, row)
        columns, width = span(image.width, crop.width, column)
        mirrored = options.flip and rng.random() < 0.5
        return cls(rows, columns, Size(width, height), mirrored, quarter_turns)

    def of_image(self, pixels: np.ndarray) -> np.ndarray:
        return self._oriented(reduce_image(pixels[self.rows, self.columns], self.size))

    def of_labels(self, labels: np.ndarray) -> np.ndarray:
        return self._oriented(resize_labels(labels[self.rows, self.columns], self.size))

    def _oriented(self, window: np.ndarray) -> np.ndarray:
        # NumPy would mirror it several times slower, a few bands at a time.
        own = cv2.flip(window, 1).reshape(window.shape) if self.mirrored else window.copy()
        return np.rot90(own, self.quarter_turns).copy() if self.quarter_turns else own


def disturb(image: np.ndarray, options: BatchOptions, rng: np.random.Generator) -> np.ndarray:
    """Colour jitter and noise, on a float32 image."""
    if not options.jitter and not options.noise:
        return image
    lowest, highest = min(0, image.min()), max(1, image.max())
    if options.jitter:
        brightness, contrast, saturation = 1 + options.jitter * rng.uniform(-1, 1, 3)
        grey = to_grey(image)[..., None]
        saturation = saturation if image.shape[2] == 3 else 1
        # The three blends, towards grey, the mean and black, multiplied out into one pass.
        gain = brightness * contrast
        offset = grey * float(gain * (1 - saturation)) + float((brightness - gain) * grey.mean())
        image = image * float(gain * saturation) + offset
    if options.noise:
        image = image + options.noise * rng.standard_normal(image.shape, np.float32)
    return image.clip(lowest, highest)
