"""One Optuna study for each combination, driven by ask and tell."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from ..models.search import Candidates, Range, Space
from .runs import Run
from .store import DASHBOARD_PORT, Store

# Optuna's own ten would make every small study a random search.
_RANDOM_TRIALS = 3
# A high learning rate looks bad until the schedule has lowered it.
_PROGRESS_BEFORE_PRUNING = 0.4

optuna.logging.set_verbosity(optuna.logging.ERROR)


def open_storage(store: Store) -> optuna.storages.RDBStorage:
    with store.creating():
        arguments = {"connect_args": {"timeout": 60}}
        return optuna.storages.RDBStorage(store.optuna_uri, engine_kwargs=arguments)


@dataclass(frozen=True)
class Trial:
    study: optuna.Study
    live: optuna.Trial
    values: dict[str, Any]
    """A value for every setting of the space."""

    def is_hopeless(self, check: int, progress: float, objective: float) -> bool:
        self.live.report(objective, check)
        return _PROGRESS_BEFORE_PRUNING <= progress < 1 and self.live.should_prune()

    def end(self, outcome: str, objective: float | None = None) -> None:
        self.live.set_user_attr("outcome", outcome)
        states = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
        self.study.tell(self.live, objective, states.get(outcome, TrialState.FAIL))


class Tuner:
    def __init__(
        self,
        storage: optuna.storages.RDBStorage,
        name: str,
        run: Run,
        space: Space,
        defaults: Mapping[str, Any],
        seed: int,
    ) -> None:
        self._space, self._defaults, self._seed = space, defaults, seed
        # With the run's id in its name, a study cannot take up the trials of an earlier one.
        self._study = optuna.create_study(
            storage=storage,
            study_name=f"{name} {run.id[:12]}",
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
        )
        self._study.set_user_attr("mlflow_run_id", run.id)
        self._study.set_user_attr("mlflow_page", run.page)
        self._study.enqueue_trial(self._first_values())
        study_id = storage.get_study_id_from_name(self._study.study_name)
        self._page = f"http://127.0.0.1:{DASHBOARD_PORT}/dashboard/studies/{study_id}"
        run.log(tags={"optuna.study": self._study.study_name})
        run.describe(f"[Its trials in the Optuna dashboard]({self._page})")

    def ask(self, number: int, run: Run) -> Trial:
        """The next trial, linked with its MLflow run in both directions."""
        seed = int(np.random.SeedSequence([self._seed, number]).generate_state(1)[0])
        self._study.sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        live = self._study.ask()
        values: dict[str, Any] = {}
        for name in self._space:
            values[name] = self._suggest(live, name, self._candidates(name, values))
        live.set_user_attr("mlflow_run_id", run.id)
        live.set_user_attr("mlflow_page", run.page)
        run.log(tags={"optuna.study": self._study.study_name, "optuna.trial": live.number})
        distributions = {
            name: optuna.distributions.distribution_to_json(each)
            for name, each in live.distributions.items()
        }
        run.log(tags={"optuna.params": json.dumps(live.params)})
        run.log(tags={"optuna.distributions": json.dumps(distributions)})
        run.describe(f"[This trial in the Optuna dashboard]({self._page}/trials?numbers={number})")
        return Trial(self._study, live, values)

    def _candidates(self, name: str, drawn: Mapping[str, Any]) -> Candidates:
        entry = self._space[name]
        return entry({**self._defaults, **drawn}) if callable(entry) else entry

    def _first_values(self) -> dict[str, Any]:
        """The model's defaults, or as near to them as the space allows."""
        values: dict[str, Any] = {}
        for name in self._space:
            candidates, default = self._candidates(name, values), self._defaults[name]
            if isinstance(candidates, Range):
                nearest = min(max(default or 0, candidates.low), candidates.high)
                values[name] = int(nearest) if candidates.whole else nearest
            else:
                values[name] = default if default in candidates else candidates[0]
        return values

    def _suggest(self, live: optuna.Trial, name: str, candidates: Candidates) -> Any:
        if not isinstance(candidates, Range):
            return live.suggest_categorical(name, candidates) if candidates[1:] else candidates[0]
        if candidates.whole:
            return live.suggest_int(
                name, int(candidates.low), int(candidates.high), log=candidates.log
            )
        return live.suggest_float(name, candidates.low, candidates.high, log=candidates.log)
