"""A combination's final trainings: one for each seed, or for each seed and fold."""

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from mlflow.entities import Run as Record

from ...models.interface import DivergedError
from ...models.metrics import Scores
from ...preprocessing.cache import digest
from ...tracking.examples import example_image
from ...tracking.ledger import MODEL_URI, OUTCOME, Job, Work
from ...tracking.logged_models import fetch_predictor, log_model
from ..assessment import AssessmentTask, Trained
from ..evaluation import Evaluation
from ..options import Recipe
from ..records import log_details, summarise
from ..tasks import TrainingTask
from ..workers.worker import TaskError
from .arena import Arena
from .entrants import Entrant

_TRAINING = "segbench.training"
_TRAINED_IN = "segbench.trained_in"
_COSTS = ("train_seconds", "parameters", "peak_memory_mb", "trainings_beside")


class _Slot(NamedTuple):
    repeat: int
    fold: int


@dataclass
class Finals:
    arena: Arena
    entrant: Entrant
    work: Work
    recipe: Recipe
    """With the settings that tuning chose."""
    kept: int = 0
    """How many had been finished before."""
    _records: dict[_Slot, Record] = field(default_factory=dict)
    _failure: Exception | None = None

    def complete(self, at_once: int) -> None:
        """Run those that are missing."""
        counts = range(self.entrant.options.seeds), range(len(self.entrant.folds))
        slots = list(itertools.starmap(_Slot, itertools.product(*counts)))
        for slot in slots:
            record = self.work.done(self._job_key(slot))
            if record and MODEL_URI in record.data.tags:  # One that failed is tried again.
                self._records[slot] = record
        self.kept = len(self._records)
        self.arena.bar.skip(self.kept)
        missing = [slot for slot in slots if slot not in self._records]
        self.arena.pool.for_each(self._make, missing, at_once)
        if self._failure:
            raise self._failure
        runs = (self._records[slot].info.run_id for slot in slots)
        self.work.run.log(tags={f"segbench.final.{at}": run for at, run in enumerate(runs)})

    @property
    def model_uri(self) -> str:
        """The model to ship is the one that did best on val."""
        finals = (self._records[slot] for slot in sorted(self._records))
        best = max(finals, key=lambda each: each.data.metrics["val_objective"])
        return str(best.data.tags[MODEL_URI])

    def metrics(self) -> dict[str, float]:
        """Means over the finals. Val is first pooled over the folds of each seed."""
        means = _means([_scores_and_costs(record) for record in self._records.values()])
        if not self.entrant.options.folds:
            return means
        return means | _means(list(map(self._pooled_val, range(self.entrant.options.seeds))))

    def _make(self, slot: _Slot) -> None:
        entrant = self.entrant
        if self._failure:
            self.arena.bar.skip(1)
            return
        name = f"{entrant.name} final {slot.repeat}"
        name += f" fold {slot.fold}" if entrant.options.folds else ""
        job = self.work.open_job("final", name, self._job_key(slot))
        try:
            with job.run, self.arena.folder() as folder:
                self._log(slot, job, self._assess(slot, job, folder), folder)
        except (TaskError, DivergedError) as error:
            self._failure = error
            job.run.log(tags={OUTCOME: "failed"})
            self.arena.retire(entrant, job, "failed")
        else:
            self._records[slot] = job.run.record
            self.arena.retire(entrant, job, self._records[slot].data.metrics["val_objective"])

    def _assess(self, slot: _Slot, job: Job, folder: Path) -> Trained:
        """Train, unless the same training was already made for other deployment settings."""
        arena, entrant, dataset = self.arena, self.entrant, self.entrant.folds[slot.fold]
        seed, keep_in = entrant.seed("final", slot.repeat), folder / "predictor"
        job.run.log(params=slot._asdict() if entrant.options.folds else {"repeat": slot.repeat})
        if not (twin := self.work.done(self._training_key(slot), tag=_TRAINING)):
            task = TrainingTask(self.recipe, dataset, entrant.objective, seed, keep_in)
            return arena.train(entrant, task, job)
        arena.bar.skip(1)
        job.run.log(
            params=entrant.params(self.recipe) | {"training_seed": seed},
            tags={_TRAINED_IN: twin.data.tags.get(_TRAINED_IN, twin.info.run_id)},
        )
        source = fetch_predictor(job.run.client, twin.data.tags[MODEL_URI], folder / "source")
        assessment = AssessmentTask(source, dataset, self.recipe, keep_in)
        trained = arena.pool.using(lambda worker: worker.run(assessment), entrant.training_key)
        trained.costs |= {key: twin.data.metrics[key] for key in _COSTS}
        return trained

    def _log(self, slot: _Slot, job: Job, trained: Trained, folder: Path) -> None:
        entrant, run = self.entrant, job.run
        log_details(run, trained, entrant.folds[slot.fold])
        name, example = re.sub(r"\W+", "-", entrant.name), example_image(entrant.dataset.intake)
        axes = entrant.combination.axes
        uri = log_model(run, name, folder / "predictor", self.arena.code, example, axes)
        run.log(
            metrics=summarise(trained, entrant.objective),
            tags={MODEL_URI: uri, _TRAINING: self._training_key(slot), OUTCOME: "complete"},
        )

    def _pooled_val(self, repeat: int) -> dict[str, float]:
        scores = Scores.empty(len(self.entrant.dataset.legend.classes))
        download = self.work.run.client.download_artifacts
        for fold in range(len(self.entrant.folds)):
            run_id = self._records[_Slot(repeat, fold)].info.run_id
            with self.arena.folder() as folder:
                path = Path(download(run_id, "confusion_val.npz", str(folder)))
                scores.confusion += Evaluation.load(path).scores.confusion
        summary = scores.summary() | {"objective": self.entrant.objective(scores)}
        return {f"val_{name}": value for name, value in summary.items()}

    def _training_key(self, slot: _Slot) -> str:
        """By the settings in effect, so that a first trial which wins equals no tuning at all."""
        settings = self.recipe.in_effect()
        tuned = {name: settings[name] for name in self.entrant.combination.space}
        return digest(tuned, tuple(slot), [each.digest for each in self.entrant.folds])

    def _job_key(self, slot: _Slot) -> str:
        return digest(self._training_key(slot), self.entrant.deployment)


def _scores_and_costs(final: Record) -> dict[str, float]:
    """Without curves and scores by class."""
    return {key: value for key, value in final.data.metrics.items() if "/" not in key}


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    return {key: fmean(row[key] for row in rows) for key in set(rows[0]).intersection(*rows)}
