"""One combination's way through a study: its trials, its final trainings and its latency."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna

from ..errors import SegbenchError
from ..models.interface import Check, DivergedError
from ..models.metrics import Objective
from ..preprocessing.cache import digest
from ..preprocessing.dataset import Dataset
from ..preprocessing.options import DataOptions
from ..tracking.examples import example_image
from ..tracking.logged_models import log_model
from ..tracking.results import Result
from ..tracking.runs import Run
from ..tracking.tuning import Trial, Tuner
from .assessment import Trained
from .latency import LatencyTask
from .options import Recipe, StudyOptions
from .plan import Combination
from .provenance import code_digest
from .records import log_details, summarise
from .tasks import TrainingTask
from .terminal import Bar, Terminal
from .worker import PrunedError, TaskError, Worker


@dataclass(frozen=True)
class Arena:
    """What the combinations of a study share."""

    options: StudyOptions
    objective: Objective
    run: Run
    storage: optuna.storages.RDBStorage
    scratch: Path
    code: Path
    terminal: Terminal
    bar: Bar
    """Counts trainings."""


@dataclass
class _Final:
    run: Run
    folder: Path
    metrics: dict[str, float]
    model_uri: str


@dataclass
class Contest:
    arena: Arena
    combination: Combination
    dataset: Dataset
    _finals: list[_Final] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.result = Result(self.combination.axes)

    def train(self, worker: Worker) -> None:
        """Tune, then train the best settings once for each seed. A failure stops no other."""
        combination, arena = self.combination, self.arena
        self._run = arena.run.child("combination", combination.name, {"segbench.key": self._key()})
        try:
            with self._run as run:
                run.log(params={axis: combination.axes[axis] for axis in ("variant", "model")})
                run.log(tags={"segbench.axes": json.dumps(combination.axes)})
                run.log(tags={f"segbench.{k}_digest": v for k, v in self.dataset.digests.items()})
                recipe = combination.recipe.with_values(self._tune(worker))
                run.log(params=self._params(recipe))
                for index in range(arena.options.seeds):
                    self._finals.append(self._final(worker, recipe, index))
                self._conclude()
        except (TaskError, DivergedError) as error:
            self._fail(error)

    def measure_latency(self, worker: Worker) -> None:
        """To be called when no training runs. All seeds give the same network, so one is timed."""
        try:
            task = LatencyTask(self._finals[0].folder, self.dataset)
            timings = worker.run(task, lambda _: True)
        except SegbenchError as error:
            self._run.end(error)
            self._fail(error)
        else:
            self.result.metrics |= timings
            for run in (self._run, *(final.run for final in self._finals)):
                run.log(metrics=timings)

    def _fail(self, error: Exception) -> None:
        self.result.error = str(error)
        self.arena.terminal.say(f"{self.combination.name} failed: {error}", "red")

    def _tune(self, worker: Worker) -> dict[str, Any]:
        combination, options = self.combination, self.arena.options
        if not options.trials or not combination.space:
            self.arena.bar.advance(options.trials)
            return {}
        defaults = combination.recipe.in_effect()
        tuner = Tuner(
            self.arena.storage,
            combination.name,
            self._run,
            combination.space,
            defaults,
            options.seed,
        )
        scored, failure = [], None
        for number in range(options.trials):
            try:
                with self._run.child("trial", f"{combination.name} trial {number}") as run:
                    trial = tuner.ask(number, run)
                    if (objective := self._try(worker, trial, run)) is not None:
                        scored.append((objective, -number, trial.values))
            except (TaskError, DivergedError) as error:
                failure = error
        if not scored:
            raise TaskError(f"None of its trials finished. The last: {failure}")
        _, minus_number, values = max(scored)
        self._run.log(tags={"optuna.best_trial": -minus_number})
        return values

    def _try(self, worker: Worker, trial: Trial, run: Run) -> float | None:
        """A trial's objective, or None if it was pruned."""
        recipe, arena = self.combination.recipe.with_values(trial.values), self.arena
        task = TrainingTask(recipe, self.dataset, arena.objective, self._seed("tuning"))
        outcome, objective = "failed", None
        try:
            trained = self._train(
                worker,
                task,
                run,
                lambda check: not trial.is_hopeless(check.number, check.progress, check.objective),
            )
            metrics = summarise(trained, arena.objective)
            run.log(metrics=metrics)
            outcome, objective = "complete", metrics["val_objective"]
        except PrunedError:
            outcome = "pruned"
        except DivergedError:
            outcome = "diverged"
            raise
        finally:
            trial.end(outcome, objective)
            run.log(tags={"segbench.outcome": outcome})
            self._announce(
                f"trial {trial.live.number}", outcome if objective is None else objective
            )
        return objective

    def _final(self, worker: Worker, recipe: Recipe, index: int) -> _Final:
        arena, name = self.arena, self.combination.name
        with self._run.child("final", f"{name} final {index}") as run:
            folder = arena.scratch / run.id / "predictor"
            run.log(params={"repeat": index})
            self._run.log(tags={f"segbench.final.{index}": run.id})
            seed = self._seed("final", index)
            task = TrainingTask(recipe, self.dataset, arena.objective, seed, folder)
            trained = self._train(worker, task, run, lambda _: True)
            metrics = summarise(trained, arena.objective)
            run.log(metrics=metrics)
            log_details(run, trained, self.dataset)
            model_name, example = re.sub(r"\W+", "-", name), example_image(self.dataset.intake)
            uri = log_model(run, model_name, folder, arena.code, example, self.combination.axes)
            run.log(tags={"segbench.model_uri": uri})
        self._announce(f"final {index}", metrics["val_objective"])
        return _Final(run, folder, metrics, uri)

    def _train(
        self, worker: Worker, task: TrainingTask, run: Run, keep_going: Callable[[Check], bool]
    ) -> Trained:
        own = {"training_seed": task.seed, "threads": worker.threads}
        run.log(params=self._params(task.recipe) | own)
        shown = 0.0

        def show(progress: float) -> None:
            nonlocal shown
            self.arena.bar.advance(progress - shown)
            shown = progress

        def on_check(check: Check) -> bool:
            curves = {f"curve/{name}": value for name, value in check.curves.items()}
            run.log(metrics=curves, step=check.number)
            show(check.progress)
            return keep_going(check)

        try:
            return worker.run(task, on_check)
        finally:
            show(1)

    def _conclude(self) -> None:
        """Scores are means over the seeds. The model to ship is the one that did best on val."""
        finals, result = self._finals, self.result
        result.metrics = {
            key: fmean(each.metrics[key] for each in finals) for key in finals[0].metrics
        }
        result.model_uri = max(finals, key=lambda each: each.metrics["val_objective"]).model_uri
        self._run.log(metrics=result.metrics, tags={"segbench.model_uri": result.model_uri})

    def _params(self, recipe: Recipe) -> dict[str, Any]:
        settings = recipe.in_effect() | {
            "dataset": self.dataset.name,
            "size": str(self.dataset.intake.size),
        }
        return {name: value for name, value in settings.items() if value not in (None, [])}

    def _seed(self, *purpose: object) -> int:
        """The same for every combination. A final's differs from tuning's, or luck would repeat."""
        return int(digest(self.arena.options.seed, *purpose), 16) % 2**31

    def _key(self) -> str:
        """A hash of all that decides this combination's results, whatever the study around it."""
        recipe = self.combination.recipe.model_dump(exclude=set(DataOptions.model_fields))
        space = {
            name: getattr(each, "__name__", each) for name, each in self.combination.space.items()
        }
        data = self.dataset.digest, self.dataset.intake
        return digest(
            data, code_digest(), recipe, space, self.arena.objective, self.arena.options.seed
        )

    def _announce(self, what: str, outcome: float | str) -> None:
        measure = "Dice" if self.arena.objective.measure == "dice" else "mIoU"
        text = outcome if isinstance(outcome, str) else f"val {measure} {outcome:.3f}"
        self.arena.terminal.say(
            f"{self.combination.name}, {what}: {text} ({self.arena.bar.time_left})"
        )
