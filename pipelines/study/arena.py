"""What the combinations of a study share, and how one of their trainings is watched."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from optuna.storages import RDBStorage

from ...models.interface import Check
from ...tracking.ledger import Job, Ledger
from ..assessment import Trained
from ..tasks import TrainingTask
from ..terminal import Bar, Terminal
from ..workers.pool import Pool
from ..workers.worker import Worker
from .checkpoints import Checkpoints
from .entrants import Entrant


@dataclass(frozen=True)
class Arena:
    ledger: Ledger
    storage: RDBStorage
    pool: Pool
    checkpoints: Checkpoints
    scratch: Path
    code: Path
    terminal: Terminal
    bar: Bar
    """Counts trainings."""

    def train(
        self,
        entrant: Entrant,
        task: TrainingTask,
        job: Job,
        keep_going: Callable[[Check], bool] = lambda check: True,
    ) -> Trained:
        """Train from the job's checkpoint, if it has one, and log the curves."""
        checkpoint = self.checkpoints.path(entrant.training_key, job.run.id)
        if checkpoint.exists():
            self.terminal.say(f"{job.name}: going on from its checkpoint")
        logged, shown = job.last_check, 0.0

        def on_check(check: Check) -> bool:
            nonlocal logged, shown
            if check.number > logged:  # Those since the checkpoint come twice.
                curves = {f"curve/{name}": value for name, value in check.curves.items()}
                job.run.log(metrics=curves, step=check.number)
                logged = check.number
            self.bar.advance(check.progress - shown)
            shown = check.progress
            return keep_going(check)

        def on(worker: Worker) -> Trained:
            job.run.log(tags={"segbench.host": worker.machine})
            trained = worker.run(replace(task, checkpoint=checkpoint), on_check)
            trained.costs["trainings_beside"] = worker.beside
            return trained

        own = {"training_seed": task.seed, "threads": entrant.threads}
        job.run.log(params=entrant.params(task.recipe) | own)
        try:
            return self.pool.using(on, entrant.training_key)
        finally:
            self.bar.advance(1 - shown)

    def retire(self, entrant: Entrant, job: Job, outcome: float | str) -> None:
        """Once a job's outcome is stored, remove its checkpoint and say how it ended."""
        self.checkpoints.path(entrant.training_key, job.run.id).unlink(missing_ok=True)
        measure = "Dice" if entrant.objective.measure == "dice" else "mIoU"
        text = outcome if isinstance(outcome, str) else f"val {measure} {outcome:.3f}"
        left = self.bar.time_left
        self.terminal.say(f"{job.name}: {text}" + (f" ({left})" if left else ""))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)
