"""Our sampler and pruner against others, replayed on real short trials.

    python -m benchmarks.tuning_defaults DATA FOLDER

DATA holds `camvid` and `msrc`. FOLDER keeps the trials, which take about half an hour to record.
A proposal gets the curve of the nearest of them, so that every tuner can run many times.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import optuna
from optuna.pruners import BasePruner, MedianPruner, NopPruner, SuccessiveHalvingPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from segbench.models.search import NETWORK_SPACE
from segbench.tracking.tuning import Tuner, draw_values

from .recorded_trials import Recorded, nearest, record
from .training import recipe_of

TASKS = {"camvid": {"model": "unet3"}, "msrc": {"model": "fast", "batch_size": 16}}
EPOCHS, REPEATS = 5, 100
BUDGETS = 4, 8, 16
"""In whole trainings. A pruned trial costs the share that it ran."""

Spent = tuple[int, float]
"""The epochs that a trial ran, and its score: 0 unless it completed."""
Search = Callable[[list[Recorded], int], Iterator[Spent]]


def follow(curve: list[float], is_hopeless: Callable[[int, float], bool]) -> Spent:
    for epoch, score in enumerate(curve, start=1):
        if is_hopeless(epoch, score) and epoch < EPOCHS:
            return epoch, 0
    return (EPOCHS, max(curve)) if len(curve) == EPOCHS else (len(curve) + 1, 0)


def ours(recorded: list[Recorded], seed: int) -> Iterator[Spent]:
    storage = optuna.storages.InMemoryStorage()
    for trial in Tuner(storage, "ours", NETWORK_SPACE, recorded[0].values, seed).unfinished(1000):
        epochs, score = follow(
            nearest(recorded, trial.values).curve,
            lambda epoch, score, trial=trial: trial.is_hopeless(epoch, epoch / EPOCHS, score),
        )
        trial.end(*(("complete", score) if score else ("pruned", None)))
        yield epochs, score


def other(
    sampler: Callable[..., BaseSampler],
    pruner: Callable[[], BasePruner],
    defaults_first: bool,
    recorded: list[Recorded],
    seed: int,
) -> Iterator[Spent]:
    study = optuna.create_study(direction="maximize", sampler=sampler(seed=seed), pruner=pruner())
    if defaults_first:
        study.enqueue_trial(recorded[0].values)
    while trial := study.ask():

        def is_hopeless(epoch: int, score: float, trial: optuna.Trial = trial) -> bool:
            trial.report(score, epoch)
            return trial.should_prune()

        curve = nearest(recorded, draw_values(trial, NETWORK_SPACE, {})).curve
        epochs, score = follow(curve, is_hopeless)
        study.tell(trial, score or None, None if score else optuna.trial.TrialState.PRUNED)
        yield epochs, score


EARLY_TPE = partial(TPESampler, n_startup_trials=3)
EARLY_MEDIAN = partial(MedianPruner, n_startup_trials=2, n_warmup_steps=2)
HALVING = partial(SuccessiveHalvingPruner, min_resource=1, reduction_factor=2)
SEARCHES: dict[str, Search] = {
    "Ours": ours,
    "Optuna's defaults": partial(other, TPESampler, MedianPruner, False),
    "Random search": partial(other, RandomSampler, NopPruner, False),
    "Optuna's defaults, after ours as a first trial": partial(
        other, TPESampler, MedianPruner, True
    ),
    "Ours, pruning from 40%": partial(other, EARLY_TPE, EARLY_MEDIAN, True),
    "Ours with successive halving": partial(other, EARLY_TPE, HALVING, True),
    "Ours without pruning": partial(other, EARLY_TPE, NopPruner, True),
}


def best_within_budgets(trials: Iterator[Spent]) -> np.ndarray:
    """The trial that a budget cuts short counts in proportion, so that no time is left unused."""
    spent, best = [0], [0.0]
    while spent[-1] < EPOCHS * max(BUDGETS):
        epochs, score = next(trials)
        spent.append(spent[-1] + epochs)
        best.append(max(best[-1], score))
    return np.interp(EPOCHS * np.array(BUDGETS), spent, best)


def main(data: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, task in TASKS.items():
        recipe = recipe_of(data=data / name, variant="rgb", size="64x48", epochs=EPOCHS, **task)
        recorded = record(recipe, folder / f"{name}.json")
        scores = [max(each.curve, default=0) for each in recorded]
        print(
            f"\n{name}, {recipe.model}: defaults {scores[0]:.3f}, best recorded {max(scores):.3f}"
        )
        for title, search in SEARCHES.items():
            best = np.array([best_within_budgets(search(recorded, at)) for at in range(REPEATS)])
            means, errors = best.mean(axis=0), best.std(axis=0, ddof=1) / REPEATS**0.5
            cells = (f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means, errors, strict=True))
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
