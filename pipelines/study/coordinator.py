"""A study from its settings to its table. Nothing touches a store until all input is checked."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ...errors import SegbenchError
from ...models import MODELS
from ...optional import require_installed
from ...preprocessing.cache import digest
from ...preprocessing.problems import listed
from ...preprocessing.upkeep import cache_in_use
from ...tracking.store import Store
from ..check import CHECK_FILES
from ..plan import Plan, make_plan
from ..settings import gather
from ..terminal import Terminal
from ..workers.cluster import refuse_local_stores
from ..workers.crew import Crew, Demand
from .entrants import Entrant, admit, families
from .forecast import STARTING, Forecast
from .mishaps import explained
from .probe import ProbeTask

if TYPE_CHECKING:
    import pandas as pd

    from ...tracking.ledger import Ledger

Rows = list[dict[str, Any]]


def run(config: Path | str | None = None, **settings: Any) -> "pd.DataFrame":
    """Run or continue a study, and return the table that results.csv holds.

    Bad input raises `InputError` before any training. If a combination fails, the others finish
    and are recorded before `SegbenchError` is raised. A dry run returns its forecast.
    """
    chosen = gather(config, settings)
    plan = make_plan(chosen)
    store = Store.current(plan.combinations[0].recipe.data)
    if plan.machines.ray:
        refuse_local_stores(store)
        require_installed("ray", extra="cluster")
    with explained(store), ExitStack() as stack:
        stack.enter_context(cache_in_use())
        study = Study(plan, store, stack)
        rows = study.forecast() if plan.options.dry_run else study.run(chosen)
    import pandas as pd

    return pd.DataFrame(rows)


class Study:
    """Making one checks its input and starts its workers, which last as long as `stack`."""

    def __init__(self, plan: Plan, store: Store, stack: ExitStack) -> None:
        self._started, self._terminal = time.monotonic(), Terminal()
        self._plan, self._options, self._store, self._stack = plan, plan.options, store, stack
        self._folder = store.state / "studies" / uuid4().hex[:12]
        self._out = (plan.options.out or self._folder).expanduser()
        self._entrants = admit(plan, store, self._out, self._terminal)
        if total := self._options.total_minutes:
            # Only for now: a rehearsal will show how much of it is left for training.
            self._set_minutes(total / (self._options.trials + self._options.finals))
        demand = self._demand()
        self._crew = Crew(plan.machines, demand, self._folder / "workers.log", stack)
        workers, threads = self._crew.division.workers, self._crew.division.threads
        self._entrants = [replace(self._probed(each), threads=threads) for each in self._entrants]
        if workers < min(plan.machines.workers or 0, demand.most):
            self._terminal.say(
                f"Using {workers} worker(s): on the clock, each needs its own cores."
            )

    def forecast(self) -> Rows:
        checking = self._seconds
        forecast = Forecast.rehearse(self._entrants, self._crew.pool, self._terminal)
        if not self._options.total_minutes:
            return forecast.show(checking + STARTING, None, self._terminal)
        self._say_budget(minutes := self._fitting_minutes(forecast))
        return forecast.show(self._seconds, minutes, self._terminal)

    def run(self, settings: Mapping[str, Any]) -> Rows:
        # MLflow and Optuna take seconds to import, in which the workers import TensorFlow.
        from ...tracking.method import method_tags
        from ..conclusion import conclude
        from .tournament import Tournament, key_of

        tournament = Tournament(self._store, self._crew, self._terminal)
        ledger = tournament.open(self._entrants, self._stack)
        run = ledger.study
        run.log(params={f"settings.{key}": value for key, value in settings.items()})
        run.log(tags=method_tags(settings))
        for file in CHECK_FILES:
            run.attach(self._out / file)
        if self._options.total_minutes:
            self._fit_total(ledger, key_of(self._entrants))
        results = tournament.play(self._entrants)
        self._crew.pool.close()
        conclude(run, self._store, results, self._plan.reporting, self._out, self._terminal)
        ledger.conclude()
        pairs = zip(self._entrants, results, strict=True)
        if failed := [entrant.name for entrant, result in pairs if result.error]:
            raise SegbenchError(f"{listed(failed)} failed. The log is in {self._folder}.")
        return [result.row() for result in results]

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _probed(self, entrant: Entrant) -> Entrant:
        """A worker tries its plug-ins, since they may need TensorFlow, or crash."""
        if not entrant.recipe.plugins.files:
            return entrant
        self._terminal.say(f"{entrant.name}: trying its plug-ins")
        task = ProbeTask(entrant.recipe, entrant.dataset)
        weights = self._crew.pool.using(lambda worker: worker.run(task))
        return replace(entrant, weights=weights or entrant.weights)

    def _demand(self) -> Demand:
        options, count = self._options, len(families(self._entrants))
        trials = max(each.trials for each in self._entrants)
        return Demand(
            models=sorted({each.recipe.model for each in self._entrants} & MODELS.keys()),
            is_on_the_clock=any(each.recipe.is_on_the_clock for each in self._entrants),
            independent=count * (1 if trials else options.finals),
            most=count * max(trials, options.finals),
        )

    def _fit_total(self, ledger: "Ledger", key: str) -> None:
        """A study that is continued keeps the budget that it began with."""
        options = self._options
        plan = {"segbench.plan": digest(key, options.total_minutes, options.trials, options.seeds)}
        if not options.fresh and (earlier := ledger.find(plan)):
            minutes = float(earlier[0].data.tags["segbench.minutes"])
        else:
            forecast = Forecast.rehearse(self._entrants, self._crew.pool, self._terminal)
            minutes = self._fitting_minutes(forecast)
        ledger.study.log(tags={"segbench.minutes": minutes, **plan})
        self._say_budget(minutes)
        self._set_minutes(minutes)

    def _fitting_minutes(self, forecast: Forecast) -> float:
        return forecast.minutes_within(60 * (self._options.total_minutes or 0) - self._seconds)

    def _say_budget(self, minutes: float) -> None:
        self._terminal.say(f"To fit `total_minutes`, each training gets minutes={minutes:g}.")

    def _set_minutes(self, minutes: float) -> None:
        self._entrants = [each.with_minutes(minutes) for each in self._entrants]
