"""A few seconds of a training, and from them an estimate of the whole."""

from collections.abc import Callable, Iterable
from itertools import cycle, islice

from .bank import FOLDS
from .cascade import Cascade
from .experts import Tally
from .threads import Item, Result, on_threads, threads
from .trainer import CHECKS, Trainer

_SECONDS_FOR_IMAGES = 1.0
_IMAGES_HELD = 160
_TIMED_IMAGES = 8


def rehearse(trainer: Trainer) -> tuple[Cascade, float]:
    """A forest that costs what the real one would to predict with, and the real one's seconds."""
    lessons, options, layout = trainer.lessons, trainer.options, trainer.layout

    def timed(work: Callable[[Item], Result], items: Iterable[Item]) -> tuple[list[Result], float]:
        started = trainer.seconds
        results = list(on_threads(work, items))
        return results, (trainer.seconds - started) / len(results)

    images = list(trainer.until(_SECONDS_FOR_IMAGES, lessons.train()))
    train, val = lessons.train_count, lessons.val_count
    loading = trainer.seconds / len(images) * (train + val)
    # Trees would grow misleadingly fast on images that fit in the processor's cache.
    held = min(train, _IMAGES_HELD)
    copies = (each._replace(number=at) for at, each in enumerate(islice(cycle(images), held)))
    _, starting = timed(trainer.start, [copies])
    experts, growing = timed(lambda number: trainer.grow(0, number), range(2 * threads()))

    cascade = trainer.cascade
    some = [each.integrals for each in trainer.bank.images[:_TIMED_IMAGES]]
    whole = list(islice(cycle(experts), options.trees))
    tallies, voting = timed(lambda integrals: Tally(integrals, layout).add(whole), some)
    _, concluding = timed(lambda at: cascade.conclude(some[at], tallies[at]), range(len(some)))
    seconds = loading + starting * train / held + CHECKS * val * concluding
    seconds += options.stages * (options.trees * growing + val * voting)
    if options.stages > 1:
        _, passing = timed(lambda integrals: cascade.add_maps(integrals, whole[::FOLDS]), some)
        seconds += (options.stages - 1) * (train + FOLDS * val) * passing
    affordable = min(1, trainer.allowed / seconds)
    cascade.stages = [whole[: max(1, round(affordable * options.trees))]] * options.stages
    return cascade, affordable * seconds
