"""One combination's way through a study: its trials, its final trainings and its latency."""

from collections.abc import Callable
from dataclasses import dataclass

from ...errors import InputError
from ...models.interface import DivergedError
from ...tracking.ledger import MODEL_URI, Work
from ...tracking.logged_models import fetch_predictor
from ...tracking.results import Result
from ...tracking.runs import PARENT
from ...tracking.store import runs_page
from ..latency import LatencyTask
from ..workers.worker import TaskError, Worker
from .arena import Arena
from .entrants import Entrant
from .finals import Finals
from .trials import Trials


@dataclass(eq=False)
class Contest:
    arena: Arena
    entrant: Entrant

    def __post_init__(self) -> None:
        self.result = Result(self.entrant.combination.axes)

    def train(self, trials_at_once: int, finals_at_once: Callable[[], int]) -> None:
        """Tune, then train the best settings. A failure stops no other combination."""
        arena, entrant, options = self.arena, self.entrant, self.entrant.options
        counts = {"trials": entrant.trials, "seeds": options.seeds}
        counts |= {"folds": options.folds} if options.folds else {}
        work = arena.ledger.open_work(entrant.name, entrant.tags, str(counts), options.fresh)
        self._run = work.run
        if {each.data.tags["segbench.study"] for each in work.combinations} - {
            arena.ledger.study.id
        }:
            arena.terminal.say(f"{entrant.name}: continuing from an earlier study")
        try:
            with work.run as run:
                run.log(params=entrant.recipe.model_dump(include={"variant", "model"}) | counts)
                trials = Trials(arena, entrant, work)
                recipe = entrant.recipe.with_values(trials.best_values(trials_at_once))
                run.log(params=entrant.params(recipe))
                finals = Finals(arena, entrant, work, recipe)
                finals.complete(finals_at_once())
                self.result.metrics, self.result.model_uri = finals.metrics(), finals.model_uri
                run.log(metrics=self.result.metrics, tags={MODEL_URI: finals.model_uri})
                self._show_reuse(work, trials.kept, finals.kept)
        except (TaskError, DivergedError) as error:
            self._fail(error)

    def measure_latency(self, worker: Worker) -> None:
        """To be called when no training runs. Only the model to ship is timed."""
        assert self.result.model_uri
        try:
            with self.arena.folder() as folder:
                predictor = fetch_predictor(self._run.client, self.result.model_uri, folder)
                timings = worker.run(LatencyTask(predictor, self.entrant.dataset))
        except (TaskError, InputError) as error:
            self._run.end(error)
            self._fail(error)
        else:
            self.result.metrics |= timings
            self._run.log(metrics=timings, tags={"segbench.timed_on": worker.hardware})

    def _show_reuse(self, work: Work, trials: int, finals: int) -> None:
        if not (trials or finals):
            return
        kept = f"{trials} trial(s) and {finals} final training(s)"
        self.arena.terminal.say(f"{self.entrant.name}: kept {kept}")
        parents = {job.data.tags[PARENT] for job in work.jobs} - {work.run.id}
        if others := [each.info for each in work.combinations if each.info.run_id in parents]:
            links = ", ".join(
                f"[{one.run_id[:8]}]({runs_page(one.experiment_id, one.run_id)})" for one in others
            )
            note = work.run.record.data.tags.get("mlflow.note.content", "")
            work.run.describe(f"{note}\n\nIt reuses {kept}, which stay under {links}.".strip())

    def _fail(self, error: Exception) -> None:
        self.result.error = str(error)
        self.arena.terminal.say(f"{self.entrant.name} failed: {error}", "red")
