"""Training data for a model, with no files behind it."""

from itertools import repeat

import numpy as np
from scenes import blocks, photo
from segbench.models import MODELS
from segbench.models.interface import Training
from segbench.models.metrics import Objective
from segbench.models.options import ModelOptions
from segbench.preprocessing.variants import Family


class OneBatch:
    """Two images of odd sizes, which are train and val at once."""

    steps_per_epoch = 10
    val_count = 2

    def __init__(self, channels=lambda image: image, side=32):
        self.labels = np.stack([blocks(seed, 3, 2, 3, side)[:-3, :-1] for seed in range(2)]).astype(
            np.int32
        )
        self.colours = np.stack([photo(each) for each in self.labels]) / np.float32(255)
        self.images = np.stack([channels(each) for each in self.colours])
        self.class_pixels = np.bincount(self.labels.ravel())
        self.families = [Family("pixels", 0, self.images.shape[-1])]

    def batches(self, start=0):
        return repeat((self.images, self.labels))

    def train_images(self):
        for number, pair in enumerate(zip(self.images, self.labels, strict=True)):
            yield number, lambda pair=pair: pair

    def val_images(self, most_pixels):
        return zip(self.images, self.labels, strict=True)

    def pixel_sample(self):
        return tuple(
            each.reshape(-1, each.shape[-1]).astype(float) for each in (self.images, self.colours)
        )


def training(model, data, on_check=lambda check: None, seed=0, **settings):
    """A model's class, and a training of it with its own defaults."""
    entry = MODELS[model]
    options = ModelOptions(**{**entry.defaults, "weights": "random", **settings, **entry.fixed})
    return entry.load(), Training(data, options, Objective(), seed, on_check)
