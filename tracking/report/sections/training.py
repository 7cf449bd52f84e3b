"""How the trainings went, and what tuning found."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import optuna
from optuna.distributions import FloatDistribution, IntDistribution, json_to_distribution
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.trial import FrozenTrial

from ....preprocessing.problems import listed
from .. import charts
from ..archive import Archive, Record, json_tag
from ..comparison import Comparison, Standing
from ..document import Block, Cell, Chart, Charts, Column, Table, Text
from .classes import MOST_DETAILED
from .ranking import MOST_CHARTED, numbered

_PANELS = 4
_MOST_SEEDS_DRAWN = 5
_RISE = 0.01
_EDGE = 0.05
_FEWEST_TRIALS = 3
_ENOUGH_TRIALS = 20


def learning(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    read = (_curves(each, archive) for each in comparison.foremost(MOST_DETAILED))
    curves = [each for each in read if each]
    if rising := [each.title for each in curves if is_still_rising(each.val)]:
        yield Text(
            f"Still rising when the budget ended, so more training may change the ranking: "
            f"{listed(rising, MOST_DETAILED)}.",
            "caution",
        )
    if curves:
        lines = [line for each in curves for line in (each.val, each.train) if line is not None]
        top = min(1, 1.1 * max(line.max() for line in lines)) or 1
        caption = "Means over seeds, at the working size. Train is on augmented batches."
        yield Charts(
            [
                Chart(f"learning_{page}", caption, charts.learning(curves[at:][:_PANELS], top))
                for page, at in enumerate(range(0, len(curves), _PANELS), start=1)
            ]
        )
    scores = [
        (numbered(each), each.entry.metrics["train_miou"], each.entry.metrics["val_miou"])
        for each in comparison.ranked
    ]
    columns = [Column("Train mIoU", ".3f"), Column("Val mIoU", ".3f"), Column("Gap", "+z.3f")]
    yield Table(
        "gaps",
        "The final models on train and on val. A large gap is a sign of overfitting.",
        [Column("Combination"), *columns],
        [[name, train, val, train - val] for name, train, val in scores],
    )


def tuning(comparison: Comparison, archive: Archive) -> Iterator[Block]:
    read = {each: _complete_trials(each, archive) for each in comparison.foremost(MOST_CHARTED)}
    if not (tuned := {numbered(each): trials for each, trials in read.items() if trials}):
        return
    best = {name: max(trials, key=lambda each: each.value or 0) for name, trials in tuned.items()}
    for name, trial in best.items():
        if edges := ", and ".join(at_an_edge(trial)):
            yield Text(f"{name}: {edges}. A wider search may find better values.", "caution")
    settings = list(dict.fromkeys(name for each in best.values() for name in each.params))
    yield Table(
        "best_settings",
        "The settings of each combination's best trial.",
        [Column("Combination"), Column("Complete trials", ".0f")]
        + [Column(name, ".3g") for name in settings],
        [
            [name, len(tuned[name]), *(_cell(trial.params.get(each)) for each in settings)]
            for name, trial in best.items()
        ],
    )
    found = {name: shares for name, trials in tuned.items() if (shares := importances(trials))}
    if not found:
        yield Text("Too few trials completed to tell which settings matter.")
        return
    is_rough = min(len(tuned[name]) for name in found) < _ENOUGH_TRIALS
    yield Table(
        "importances",
        "How much each setting matters, as shares of 1, by Optuna's PED-ANOVA."
        + (f" With under {_ENOUGH_TRIALS} trials these are mostly chance." if is_rough else ""),
        [Column("Combination"), *(Column(name, ".2f", 1) for name in settings)],
        [[name, *map(shares.get, settings)] for name, shares in found.items()],
    )


def is_still_rising(curve: np.ndarray) -> bool:
    """Its last quarter beat all that came before."""
    last = max(1, len(curve) // 4)
    return len(curve) > 1 and bool(curve[-last:].max() - curve[:-last].max() > _RISE)


def at_an_edge(trial: FrozenTrial) -> Iterator[str]:
    for name, value in trial.params.items():
        span = trial.distributions[name]
        if not isinstance(span, FloatDistribution | IntDistribution) or span.single():
            continue
        low, at, high = (math.log(x) if span.log else x for x in (span.low, value, span.high))
        share = (at - low) / (high - low)
        if share >= 1 - _EDGE or (share <= _EDGE and span.low > 0):  # Nothing lies below zero.
            yield f"{name}={value:.3g} is at the edge of {span.low:.3g} to {span.high:.3g}"


def importances(trials: Sequence[FrozenTrial]) -> dict[str, float]:
    if len(trials) < _FEWEST_TRIALS:
        return {}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize")
    study.add_trials(trials)
    # Optuna compares the best tenth with the rest, and a tenth of a small study is one trial.
    best_share = float(np.clip(5 / len(trials), 0.1, 0.5))
    with warnings.catch_warnings(action="ignore"):
        evaluator = PedAnovaImportanceEvaluator(target_quantile=best_share)
        shares = get_param_importances(study, evaluator=evaluator, normalize=False)
    total = sum(shares.values())
    return {name: share / total for name, share in shares.items()} if total else {}


def _curves(standing: Standing, archive: Archive) -> charts.Curves | None:
    finals = [folds[0] for folds in standing.entry.repeats[:_MOST_SEEDS_DRAWN]]
    val = [archive.curve(final, "val_miou") for final in finals]
    # Early stopping, or the clock, can leave one seed without a check that another has.
    if not (checks := sorted(set(val[0]).intersection(*val))):
        return None

    def mean(curves: list[dict[int, float]]) -> np.ndarray | None:
        if not all(curve.keys() >= set(checks) for curve in curves):
            return None
        return np.mean([[curve[check] for check in checks] for curve in curves], axis=0)

    def read(name: str) -> np.ndarray | None:
        return mean([archive.curve(final, name) for final in finals])

    units = ((unit, read(unit)) for unit in ("epoch", "trees", "seconds"))
    unit, x = next(((unit, x) for unit, x in units if x is not None), ("check", np.array(checks)))
    return charts.Curves(numbered(standing), unit, x, np.asarray(mean(val)), read("train_miou"))


def _complete_trials(standing: Standing, archive: Archive) -> list[FrozenTrial]:
    runs = archive.trials(standing.entry.run)
    runs.sort(key=lambda run: int(run.data.tags["optuna.trial"]))
    return [_trial(run) for run in runs if run.data.tags.get("segbench.outcome") == "complete"]


def _trial(run: Record) -> FrozenTrial:
    spans = json_tag(run, "optuna.distributions")
    return optuna.trial.create_trial(
        params=json_tag(run, "optuna.params"),
        distributions={name: json_to_distribution(text) for name, text in spans.items()},
        value=run.data.metrics["val_objective"],
    )


def _cell(value: object) -> Cell:
    return value if isinstance(value, float | None) else str(value)
