"""The forest against scikit-image's recipe for trainable segmentation, on MSRC-21's test list.

    python benchmarks/forest.py MSRC

Each contender runs alone in a new process, on every core. Times include the features.
"""

import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from segbench.models.decision import best_labels
from segbench.models.forest.forest import Forest
from segbench.models.interface import Training
from segbench.models.metrics import Objective, Scores
from segbench.models.options import ModelOptions
from segbench.preprocessing.dataset import Dataset
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.loading import load_dataset
from segbench.preprocessing.options import DataOptions, FeedOptions
from segbench.preprocessing.parallel import map_ahead
from segbench.preprocessing.variants import Variant

Predict = Callable[[np.ndarray], np.ndarray]

FULL = "rgb_lab_f17_hog_textons"
PIXELS_FROM_AN_IMAGE = 400


class Outcome(NamedTuple):
    scores: dict[str, float]
    seconds: float
    milliseconds: float
    megabytes: float


def load_msrc(folder: Path) -> Dataset:
    with tempfile.TemporaryDirectory() as state:
        dataset, _ = load_dataset(DataOptions(dataset="msrc", data=folder), Path(state))
    return dataset


def ours(dataset: Dataset, **settings: float) -> Predict:
    feed = Feed(dataset, Variant(FULL), FeedOptions(), seed=0)
    feed.variant.fit("textons", map(dataset.image, dataset.splits["train"]))
    forest, _ = Forest.fit(Training(feed, ModelOptions(**settings), Objective(), seed=0))
    return lambda image: best_labels(forest.predict_scores(feed.variant(image)), *image.shape[:2])


def recipe(dataset: Dataset, sigma: int, **trees: float) -> Predict:
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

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


def measure(train: Callable[[Dataset], Predict], folder: Path) -> Outcome:
    dataset = load_msrc(folder)
    started = time.perf_counter()
    predict = train(dataset)
    seconds = time.perf_counter() - started

    scores, times = Scores.empty(len(dataset.legend.classes)), []
    for example in dataset.splits["test"]:
        image, started = dataset.image(example), time.perf_counter()
        scores.add(dataset.labels(example), predict(image))
        times.append(time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Outcome(scores.summary(), seconds, 1000 * statistics.median(times), peak)


def main(folder: Path) -> None:
    contenders = {
        "forest": ours,
        "forest, minutes=0.1": partial(ours, minutes=0.1),
        # Of six settings tried on val: the smallest, and the most accurate.
        "scikit-image's recipe, quick": partial(recipe, sigma=16, max_depth=10, max_samples=0.3),
        "scikit-image's recipe, tuned": partial(recipe, sigma=64, min_samples_leaf=8),
    }
    print("| | Pixels | Class average | mIoU | Training | An image | Peak memory |")
    for name, train in contenders.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            scores, seconds, milliseconds, megabytes = process.submit(
                measure, train, folder
            ).result()
        shares = " | ".join(f"{scores[key]:.1%}" for key in ("accuracy", "mean_accuracy", "miou"))
        costs = f"{seconds:.0f} s | {milliseconds:.0f} ms | {megabytes:,.0f} MB"
        print(f"| {name} | {shares} | {costs} |", flush=True)
    print("Targets: 80% and 70% in 180 s and 4 GB. The recipe's accuracy in a third of its time,")
    print("and an image in half of its time.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
