"""Studies whose truth is known: made-up images, and made-up models that label them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from segbench.tracking.statistics.noise import Noise, Repeats
from segbench.tracking.statistics.scores import Measure, Tally

# Rare classes are also small and hard, and often missing from a small split.
PRESENCE = np.array([1, 0.9, 0.7, 0.5, 0.3, 0.15])
AREA = np.array([8, 4, 2, 1, 0.5, 0.25])
EASE = np.array([3, 2.4, 1.8, 1.2, 0.6, 0.2])


@dataclass(frozen=True)
class World:
    """Each noise is a standard deviation of the log odds that a pixel is labelled right."""

    images: int = 100
    seeds: int = 3
    combinations: int = 12
    seed_noise: float | np.ndarray = 0.08
    image_noise: float = 0.6
    taste: float = 0.15
    """How much each combination likes or dislikes a class in an image, whatever its seed."""
    whim: float = 0.15
    """The same for one seed alone."""
    skill: float | np.ndarray = 0.0

    def tallies(self, rng):
        """For each combination, one for each seed."""
        shape = self.combinations, self.seeds, self.images, len(AREA)
        true = AREA * rng.lognormal(0, 0.7, shape[2:]) * (rng.random(shape[2:]) < PRESENCE)
        true = np.ceil(1e4 * true / true.sum(axis=1, keepdims=True))
        odds = EASE + self.image_noise * (
            rng.normal(size=(self.images, 1)) + rng.normal(size=shape[2:])
        ) / np.sqrt(2)
        odds = odds + self.taste * rng.normal(size=(self.combinations, 1, *shape[2:]))
        luck = np.reshape(self.seed_noise, (-1, 1)) * rng.normal(size=shape[:2])
        odds = odds + (np.reshape(self.skill, (-1, 1)) + luck)[..., None, None]
        hits = np.rint(true * expit(odds + self.whim * rng.normal(size=shape)))
        mistaken_for = AREA * (1 - np.eye(len(AREA)))
        predicted = hits + (true - hits) @ (mistaken_for / mistaken_for.sum(axis=1, keepdims=True))
        return [
            [Tally(hit, true, guess) for hit, guess in zip(*own, strict=True)]
            for own in zip(hits, predicted, strict=True)
        ]


def noise_of(tallies, models=None):
    measure = Measure()
    return Noise(
        [
            Repeats(
                np.array([measure.score(each) for each in own]),
                np.array([measure.without_each_group(each) for each in own]),
                training=position,
                model=models[position] if models else "",
            )
            for position, own in enumerate(tallies)
        ]
    )
