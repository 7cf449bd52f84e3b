"""One Optuna study for each combination. Its trials can be taken up again after a kill."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.distributions import distribution_to_json
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState

from ..errors import InputError
from ..models.search import Candidates, Range, Space
from ..optional import require
from .runs import Run
from .store import DASHBOARD_PORT, OPTUNA_VARIABLE, Store

# Optuna's own ten would make every small study a random search.
_RANDOM_TRIALS = 3
# A high learning rate looks bad until the schedule has lowered it. Pruning sooner lost more than
# it saved in benchmarks/tuning_defaults.py.
PROGRESS_BEFORE_PRUNING = 0.6
TRIALS_BEFORE_PRUNING = 2

optuna.logging.set_verbosity(optuna.logging.ERROR)


def open_storage(store: Store) -> RDBStorage:
    if not store.has_postgres:
        with store.creating():
            return RDBStorage(store.optuna_uri, {"connect_args": {"timeout": 60}})
    require("psycopg", extra="cluster")
    engine = {"pool_pre_ping": True, "pool_timeout": 600, "connect_args": {"connect_timeout": 10}}
    try:
        with store.creating():
            return RDBStorage(store.optuna_uri, engine)
    except Exception as error:  # The driver's own message may quote the password.
        raise InputError(
            f"Optuna's database cannot be opened ({type(error).__name__}). Check {OPTUNA_VARIABLE}."
        ) from None


@dataclass(frozen=True)
class Trial:
    live: optuna.Trial
    values: dict[str, Any]
    """A value for every setting of the space."""
    page: str
    last_check: int
    """The last that was reported before an interruption. Those up to it may come again."""

    @property
    def number(self) -> int:
        return self.live.number

    def link(self, run: Run) -> None:
        """With its MLflow run, in both directions."""
        live = self.live
        live.set_user_attr("mlflow_run_id", run.id)
        live.set_user_attr("mlflow_page", run.page)
        ranges = {name: distribution_to_json(each) for name, each in live.distributions.items()}
        run.log(
            tags={
                "optuna.study": live.study.study_name,
                "optuna.trial": live.number,
                "optuna.params": json.dumps(live.params),
                "optuna.distributions": json.dumps(ranges),
                "mlflow.note.content": f"[This trial in the Optuna dashboard]({self.page})",
            }
        )

    def is_hopeless(self, check: int, progress: float, objective: float) -> bool:
        if check > self.last_check:
            self.live.report(objective, check)
        is_judged = check >= self.last_check and PROGRESS_BEFORE_PRUNING <= progress < 1
        return is_judged and self.live.should_prune()

    def end(self, outcome: str, objective: float | None = None) -> None:
        self.live.set_user_attr("outcome", outcome)
        states = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
        self.live.study.tell(self.live, objective, states.get(outcome, TrialState.FAIL))


class Tuner:
    """Its caller holds a lock, so no other tuner adds to the same study."""

    def __init__(
        self, storage: RDBStorage, name: str, space: Space, defaults: Mapping[str, Any], seed: int
    ) -> None:
        self._storage, self._space, self._defaults, self._seed = storage, space, defaults, seed
        self._study = optuna.create_study(
            storage=storage,
            study_name=name,
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=TRIALS_BEFORE_PRUNING),
            load_if_exists=True,
        )
        self._id = storage.get_study_id_from_name(name)
        self.page = f"http://127.0.0.1:{DASHBOARD_PORT}/dashboard/studies/{self._id}"

    def link(self, run: Run) -> None:
        self._study.set_user_attr("mlflow_run_id", run.id)
        self._study.set_user_attr("mlflow_page", run.page)

    def finished(self, count: int) -> list[FrozenTrial]:
        """Those of the first `count` trials that have an outcome."""
        return [each for each in self._trials()[:count] if each.state.is_finished()]

    def best(self, count: int) -> tuple[int, dict[str, Any]] | None:
        """The number and the values of the best of the first `count` trials, if any completed."""
        complete = [each for each in self.finished(count) if each.state == TrialState.COMPLETE]
        best = max(complete, key=lambda each: each.values, default=None)
        return None if best is None else (best.number, best.user_attrs["values"])

    def unfinished(self, count: int) -> Iterator[Trial]:
        """The interrupted trials, then new ones up to `count`, each drawn when asked for."""
        for number in range(count):
            if number == len(trials := self._trials()):
                self._storage.create_new_trial(self._id, self._draw(trials))
            elif trials[number].state.is_finished():
                continue
            trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._id, number)
            stored = self._storage.get_trial(trial_id)
            live, page = optuna.Trial(self._study, trial_id), f"{self.page}/trials?numbers={number}"
            yield Trial(live, stored.user_attrs["values"], page, stored.last_step or 0)

    def _trials(self) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False)

    def _draw(self, earlier: list[FrozenTrial]) -> FrozenTrial:
        """On a copy of the study, so that a trial is stored whole or not at all."""
        seed = int(np.random.SeedSequence([self._seed, len(earlier)]).generate_state(1)[0])
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        copy = optuna.create_study(direction="maximize", sampler=sampler)
        copy.add_trials(earlier)
        if not earlier:
            copy.enqueue_trial(self._first_values())
        draft = copy.ask()
        values = draw_values(draft, self._space, self._defaults)
        return optuna.trial.create_trial(
            state=TrialState.RUNNING,
            params=draft.params,
            distributions=draft.distributions,
            user_attrs={"values": values},
        )

    def _first_values(self) -> dict[str, Any]:
        """The model's defaults, or as near to them as the space allows."""
        values: dict[str, Any] = {}
        for name in self._space:
            default = self._defaults[name]
            candidates = _candidates(self._space, name, {**self._defaults, **values})
            if isinstance(candidates, Range):
                nearest = min(max(default or 0, candidates.low), candidates.high)
                values[name] = int(nearest) if candidates.whole else nearest
            else:
                values[name] = default if default in candidates else candidates[0]
        return values


def draw_values(trial: optuna.Trial, space: Space, defaults: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in space:
        values[name] = _suggest(trial, name, _candidates(space, name, {**defaults, **values}))
    return values


def _candidates(space: Space, name: str, settings: Mapping[str, Any]) -> Candidates:
    entry = space[name]
    return entry(settings) if callable(entry) else entry


def _suggest(trial: optuna.Trial, name: str, candidates: Candidates) -> Any:
    if not isinstance(candidates, Range):
        return trial.suggest_categorical(name, candidates) if candidates[1:] else candidates[0]
    if candidates.whole:
        return trial.suggest_int(
            name, int(candidates.low), int(candidates.high), log=candidates.log
        )
    return trial.suggest_float(name, candidates.low, candidates.high, log=candidates.log)
