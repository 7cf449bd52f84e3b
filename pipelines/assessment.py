"""A trained model made into a predictor, and scored as it will be deployed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..models.decision import best_labels
from ..models.interface import Model
from ..preprocessing.cache import digest
from ..preprocessing.dataset import Dataset, evenly_spaced
from ..preprocessing.feed import Feed, centre_crop
from ..preprocessing.options import Size, StepOptions
from ..preprocessing.survey import Example
from ..preprocessing.variants import Variant
from .conversion import convert, save_weights
from .deployment import DeploymentOptions
from .evaluation import Evaluation, evaluate
from .inference.framing import usual_framing
from .inference.manifest import Manifest
from .options import Recipe
from .predictor import Predictor

MOST_TRAIN_IMAGES_SCORED = 100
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
    def score(_: Example, channels: np.ndarray) -> np.ndarray:
        return model.predict_scores(channels)

    return Trained({"val": evaluate(score, feed, dataset.splits["val"], final=False)})


def package(model: Model, variant: Variant, dataset: Dataset, recipe: Recipe) -> Predictor:
    examples = [example for own in dataset.splits.values() for example in own]
    sizes = [example.size for example in examples]
    some_of_train = evenly_spaced(dataset.splits["train"], MOST_TRAIN_IMAGES_SCORED)
    manifest = Manifest(
        model=recipe.model,
        variant=recipe.variant,
        steps=StepOptions.model_validate(recipe.model_dump()),
        plugins=recipe.plugins,
        intake=dataset.intake,
        classes=dataset.legend.classes,
        typical_size=_typical([example.size for example in dataset.splits["train"]]),
        longest_sides=(max(map(min, sizes)), max(map(max, sizes))),
        framing=usual_framing(map(dataset.image, some_of_train)),
        digests={
            "images": images_digest(examples),
            "val": images_digest(dataset.splits["val"]),
            "test": images_digest(dataset.splits.get("test", [])),
        },
    )
    return Predictor(manifest, model, variant.state)


def _typical(sizes: list[Size]) -> Size:
    return sorted(sizes, key=lambda size: (size.area, size))[len(sizes) // 2]


def images_digest(examples: Iterable[Example]) -> str:
    return digest(sorted({example.image.digest for example in examples}))


def assess(predictor: Predictor, dataset: Dataset, recipe: Recipe, keep_in: Path) -> Trained:
    """Score a native predictor under the recipe's deployment settings, and save it with them."""
    options = DeploymentOptions.model_validate(recipe.model_dump())
    predictor = convert(predictor, options, dataset, keep_in)
    if predictor.manifest.deployment.export_format:
        save_weights(predictor, keep_in)  # For an export, or a sibling with another runtime.
        predictor = Predictor.load(keep_in)

    def score(example: Example, channels: np.ndarray) -> np.ndarray:
        return predictor.scores(centre_crop(dataset.image(example), recipe.score_crop), channels)

    feed, val = Feed(dataset, predictor.variant, recipe, seed=0), dataset.splits["val"]
    splits = dataset.splits | {
        "train": evenly_spaced(dataset.splits["train"], MOST_TRAIN_IMAGES_SCORED)
    }
    trained = Trained(
        {name: evaluate(score, feed, own, final=True) for name, own in splits.items()}
    )

    def predicted(position: int) -> np.ndarray:
        scores = score(val[position], feed.features(val[position]))
        return best_labels(scores, *scores.shape[:2])

    shared = evenly_spaced(range(len(val)), _SHARED_SAMPLES)
    worst = np.argsort(-trained.evaluations["val"].wrong_shares, kind="stable")[:_WORST_SAMPLES]
    trained.samples = {position: predicted(position) for position in shared}
    trained.worst = {position: predicted(position) for position in worst.tolist()}
    planes = np.moveaxis(feed.features(val[shared[0]]), 2, 0).astype(np.float16)
    trained.channels = dict(zip(feed.channels, planes, strict=True))
    return trained


@dataclass(frozen=True)
class AssessmentTask:
    """Assess a saved predictor under other deployment settings, with no new training."""

    source: Path
    dataset: Dataset
    recipe: Recipe
    keep_in: Path

    def run(self, on_check: object) -> Trained:
        native = Predictor.load(self.source, native=True)
        return assess(native, self.dataset, self.recipe, self.keep_in)
