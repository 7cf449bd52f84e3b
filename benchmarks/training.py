"""A training as a study's worker runs it, without the study around it."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from segbench.models import MODELS
from segbench.models.interface import Check, Model, Training
from segbench.models.metrics import Objective
from segbench.pipelines.options import Recipe
from segbench.pipelines.plan import make_plan
from segbench.pipelines.workers.shares import Share
from segbench.preprocessing.dataset import Dataset
from segbench.preprocessing.feed import Feed
from segbench.preprocessing.loading import load_dataset
from segbench.preprocessing.options import DataOptions


def use_threads(count: int) -> None:
    """For a TensorFlow that is imported from now on, here or in a new process."""
    os.environ |= Share(count).environment | {"TF_CPP_MIN_LOG_LEVEL": "3"}


def recipe_of(**settings: object) -> Recipe:
    """With the defaults of the model and of the data set."""
    return make_plan(settings).combinations[0].recipe


def dataset_of(options: DataOptions) -> Dataset:
    with tempfile.TemporaryDirectory() as state:
        dataset, _ = load_dataset(options, Path(state))
    return dataset


def fit(feed: Feed, recipe: Recipe, seed: int, on_check: Callable[[Check], None]) -> Model:
    feed.prepare()
    model, _ = MODELS[recipe.model].load().fit(Training(feed, recipe, Objective(), seed, on_check))
    return model
