"""A trained model made into a predictor, and scored as it will be deployed."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..models.decision import best_labels
from ..models.interface import Model
from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.feed import Feed
from ..preprocessing.options import StepOptions
from ..preprocessing.variants import Variant
from .evaluation import Evaluation, evaluate
from .options import Recipe
from .predictor import Manifest, Predictor

_MOST_TRAIN_IMAGES_SCORED = 100
_SHARED_SAMPLES = 4
_WORST_SAMPLES = 3


@dataclass
class Trained:
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    samples: dict[int, np.ndarray] = field(default_factory=dict)
    """Predicted labels at the working size, by the image's position in val. Every model predicts
    the same few images."""
    worst: dict[int, np.ndarray] = field(default_factory=dict)
    """The same for the images with the largest share of wrong pixels, worst first."""
    channels: dict[str, np.ndarray] = field(default_factory=dict)
    """The model's input for the first sample, by the channel's name."""


def assess_trial(model: Model, feed: Feed, dataset: Dataset) -> Trained:
    return Trained({"val": evaluate(model, feed, dataset.splits["val"], final=False)})


def package(model: Model, variant: Variant, dataset: Dataset, recipe: Recipe) -> Predictor:
    manifest = Manifest(
        model=recipe.model,
        variant=recipe.variant,
        steps=StepOptions.model_validate(recipe.model_dump()),
        intake=dataset.intake,
        classes=dataset.legend.classes,
    )
    return Predictor(manifest, model, variant.state)


def assess(predictor: Predictor, dataset: Dataset, recipe: Recipe, keep_in: Path) -> Trained:
    """Score a predictor under the recipe's deployment settings, and save it with them."""
    feed = Feed(dataset, Variant(recipe.variant, recipe, predictor.step_state), recipe, seed=0)
    model, val = predictor.model, dataset.splits["val"]
    splits = dataset.splits | {
        "train": evenly_spaced(dataset.splits["train"], _MOST_TRAIN_IMAGES_SCORED)
    }
    trained = Trained(
        {name: evaluate(model, feed, own, final=True) for name, own in splits.items()}
    )

    def predicted(position: int) -> np.ndarray:
        scores = model.predict_scores(feed.features(val[position]))
        return best_labels(scores, *scores.shape[:2])

    shared = evenly_spaced(range(len(val)), _SHARED_SAMPLES)
    worst = np.argsort(-trained.evaluations["val"].wrong_shares, kind="stable")[:_WORST_SAMPLES]
    trained.samples = {position: predicted(position) for position in shared}
    trained.worst = {position: predicted(position) for position in worst.tolist()}
    planes = np.moveaxis(feed.features(val[shared[0]]), 2, 0).astype(np.float16)
    trained.channels = dict(zip(feed.channels, planes, strict=True))
    predictor.save(keep_in)
    return trained


@dataclass(frozen=True)
class AssessmentTask:
    """Assess a saved predictor under other deployment settings, with no new training."""

    source: Path
    dataset: Dataset
    recipe: Recipe
    keep_in: Path

    def run(self, on_check: object) -> Trained:
        return assess(Predictor.load(self.source), self.dataset, self.recipe, self.keep_in)
