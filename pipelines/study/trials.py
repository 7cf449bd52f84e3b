"""A combination's tuning."""

from dataclasses import dataclass
from typing import Any

from mlflow.entities import Run as Record

from ...models.interface import Check, DivergedError
from ...preprocessing.cache import digest
from ...tracking.ledger import OUTCOME, Job, Work
from ...tracking.tuning import Trial, Tuner
from ..records import summarise
from ..tasks import TrainingTask
from ..workers.worker import PrunedError, TaskError
from .arena import Arena
from .entrants import Entrant


@dataclass
class Trials:
    arena: Arena
    entrant: Entrant
    work: Work
    kept: int = 0
    """How many had been finished before."""
    _failure: Exception | None = None

    def best_values(self, at_once: int) -> dict[str, Any]:
        """Run the trials that are missing, and give the settings of the best."""
        entrant, run, count = self.entrant, self.work.run, self.entrant.trials
        if not count:
            return {}
        name, space = self.work.study_name(entrant.name), entrant.combination.space
        run.log(tags={"optuna.study": name})
        defaults, seed = entrant.recipe.in_effect(), entrant.options.seed
        tuner = Tuner(self.arena.storage, name, space, defaults, seed)
        tuner.link(run)
        run.describe(f"[Its trials in the Optuna dashboard]({tuner.page})")
        self.kept = len(tuner.finished(count))
        self.arena.bar.skip(self.kept)
        self.arena.pool.for_each(self._settle, tuner.unfinished(count), at_once)
        if not (best := tuner.best(count)):
            self.work.give_up()
            raise TaskError(f"None of its trials finished. {self._failure or ''}".strip())
        run.log(tags={"optuna.best_trial": best[0]})
        return best[1]

    def _settle(self, trial: Trial) -> None:
        """MLflow gets the outcome first. If a kill came between, Optuna is only told it now."""
        key = digest(trial.number, sorted(trial.values.items()))
        if record := self.work.done(key):
            self.arena.bar.skip(1)
        else:
            record = self._try(trial, key)
        outcome = _outcome(record)
        trial.end(*((outcome, None) if isinstance(outcome, str) else ("complete", outcome)))

    def _try(self, trial: Trial, key: str) -> Record:
        job = self.work.open_job("trial", f"{self.entrant.name} trial {trial.number}", key)
        try:
            with job.run:
                trial.link(job.run)
                self._train(trial, job)
        except (TaskError, DivergedError) as error:
            self._failure = error
        record = job.run.record
        self.arena.retire(self.entrant, job, _outcome(record))
        return record

    def _train(self, trial: Trial, job: Job) -> None:
        entrant = self.entrant
        recipe = entrant.recipe.with_values(trial.values)
        task = TrainingTask(recipe, entrant.dataset, entrant.objective, entrant.seed("tuning"))

        def keep_going(check: Check) -> bool:
            is_hopeless = trial.is_hopeless(check.number, check.progress, check.objective)
            # Under a total budget, the time that pruning saves would go to nobody.
            return not is_hopeless or bool(entrant.options.total_minutes)

        try:
            trained = self.arena.train(entrant, task, job, keep_going)
        except PrunedError:
            job.run.log(tags={OUTCOME: "pruned"})
        except (TaskError, DivergedError) as error:
            job.run.log(tags={OUTCOME: "failed" if isinstance(error, TaskError) else "diverged"})
            raise
        else:
            job.run.log(metrics=summarise(trained, entrant.objective), tags={OUTCOME: "complete"})


def _outcome(trial: Record) -> float | str:
    """Its objective, or why it has none."""
    outcome = trial.data.tags[OUTCOME]
    return trial.data.metrics["val_objective"] if outcome == "complete" else outcome
