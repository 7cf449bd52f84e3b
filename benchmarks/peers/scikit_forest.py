"""scikit-image's recipe for trainable segmentation: its basic features under a random forest."""

from collections.abc import Callable
from functools import partial

import numpy as np
from segbench.preprocessing.dataset import Dataset
from segbench.preprocessing.parallel import map_ahead
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

PIXELS_FROM_AN_IMAGE = 400


def train(dataset: Dataset, sigma: int, **trees: float) -> Callable[[np.ndarray], np.ndarray]:
    features = partial(multiscale_basic_features, sigma_min=1, sigma_max=sigma, channel_axis=-1)

    def sample(number: int) -> tuple[np.ndarray, np.ndarray]:
        example = dataset.splits["train"][number]
        labels = dataset.labels(example)
        chances = np.random.default_rng(number).random(labels.shape)
        chosen = (labels >= 0) & (chances < PIXELS_FROM_AN_IMAGE / labels.size)
        return features(dataset.image(example))[chosen], labels[chosen]

    samples = map_ahead(sample, range(len(dataset.splits["train"])))
    forest = RandomForestClassifier(50, n_jobs=-1, random_state=0, **trees)
    forest.fit(*map(np.concatenate, zip(*samples, strict=True)))

    def predict(image: np.ndarray) -> np.ndarray:
        table = features(image).reshape(image.shape[0] * image.shape[1], -1)
        return forest.predict(table).reshape(image.shape[:2])

    return predict
