"""Studies whose truth is known: made-up images, and made-up models that label them."""

from dataclasses import dataclass, replace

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
    models: tuple[str, ...] = ()

    def tallies(self, seed):
        """For each combination, one for each seed."""
        rng = np.random.default_rng(seed)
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


def noise_of(world, seed):
    measure = Measure()
    return Noise(
        [
            Repeats(
                np.array([measure.score(each) for each in own]),
                np.array([measure.without_each_group(each) for each in own]),
                training=position,
                model=world.models[position] if world.models else "",
            )
            for position, own in enumerate(world.tallies(seed))
        ]
    )


def true_score(world):
    """The mean over very many seeds, on very many images."""
    large = replace(world, images=2000, seeds=20, combinations=1)
    runs = [large.tallies([1, seed])[0] for seed in range(50)]
    return np.mean([Measure().score(each) for own in runs for each in own])


def false_winners(world, studies):
    """The share of studies whose leader is called better than any other at all."""

    def has_one(noise):
        others = set(range(world.combinations))
        leader = max(others, key=lambda position: noise.interval({position: 1}).value)
        return any(noise.difference(leader, each).verdict == "better" for each in others - {leader})

    return np.mean([has_one(noise_of(world, seed)) for seed in range(studies)])


def coverage(world, studies):
    """The shares of studies in which a score's interval, and a difference's, hold the truth."""
    skills = np.linspace(0, 0.5, world.combinations)
    first, last = (true_score(replace(world, skill=skill)) for skill in skills[[0, -1]])
    held = []
    for seed in range(studies):
        noise = noise_of(replace(world, skill=skills), seed)
        score, gap = noise.score(0), noise.interval({world.combinations - 1: 1, 0: -1})
        held.append([score.low <= first <= score.high, gap.low <= last - first <= gap.high])
    return np.mean(held, axis=0)


def power(world, deviations, studies):
    """The share of studies that find a gap of so many deviations between seeds' scores."""
    scores = [
        [Measure().score(each) for each in own] for s in range(50) for own in world.tallies(s)
    ]
    deviation = np.sqrt(np.var(scores, axis=1, ddof=1).mean())
    slope = (true_score(replace(world, skill=0.25)) - true_score(world)) / 0.25
    ahead = replace(world, skill=np.eye(world.combinations)[0] * deviations * deviation / slope)
    return np.mean(
        [noise_of(ahead, s).difference(0, 1).verdict == "better" for s in range(studies)]
    )
