"""`segbench run`: check the data, then tune and train every combination, and compare them."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ..errors import InputError, SegbenchError, UnknownNameError
from ..models.metrics import Objective
from ..models.weights import find_weights
from ..preprocessing.dataset import Dataset
from ..preprocessing.options import DataOptions
from ..preprocessing.parallel import usable_cores
from ..preprocessing.problems import listed
from ..preprocessing.variants import Variant
from ..tracking.results import Result
from ..tracking.store import Store
from .check import CHECK_FILES, checked_dataset
from .options import StudyOptions
from .plan import Combination, Plan, make_plan
from .provenance import code_tags, copy_code
from .settings import gather
from .terminal import Terminal
from .worker import Worker

if TYPE_CHECKING:
    import pandas as pd

    from ..tracking.runs import Run
    from .contest import Contest


def run(config: Path | str | None = None, **settings: Any) -> "pd.DataFrame":
    """Run a study, and return the table that results.csv holds.

    Bad input raises `InputError` before any training. If a combination fails, the others finish
    and are recorded before `SegbenchError` is raised.
    """
    chosen = gather(config, settings)
    results = Study(make_plan(chosen), chosen).run()
    import pandas as pd

    return pd.DataFrame([result.row() for result in results])


class Study:
    """Making one checks all its input. Only `run` touches the tracking store."""

    def __init__(self, plan: Plan, settings: Mapping[str, Any]) -> None:
        self._options, self._settings, self._terminal = plan.options, settings, Terminal()
        self._reporting = plan.reporting
        self._store = Store.current(plan.combinations[0].recipe.data)
        self._folder = self._store.state / "studies" / uuid4().hex[:12]
        self._out = (plan.options.out or self._folder).expanduser()
        self._datasets: dict[DataOptions, Dataset] = {}
        for options in dict.fromkeys(each.recipe.data_options for each in plan.combinations):
            self._datasets[options], _ = checked_dataset(
                options, self._store, self._out, self._terminal
            )
        self._dataset = next(iter(self._datasets.values()))
        self._combinations = self._that_can_differ(plan)
        self._objective = _objective(plan.options, self._dataset)
        for combination in self._combinations:
            find_weights(combination.recipe)
            combination.recipe.require(combination.recipe.model)

    def run(self) -> list[Result]:
        with ExitStack() as stack:
            workers = self._start_workers(stack)
            # MLflow and Optuna take seconds to import, in which the workers import TensorFlow.
            from ..tracking.runs import Run
            from .conclusion import conclude, method_tags

            name = self._options.name or f"{self._dataset.name} study"
            run = stack.enter_context(Run.open_study(self._store, name, self._tags()))
            run.log(params={f"settings.{key}": value for key, value in self._settings.items()})
            run.log(tags=method_tags(self._settings))
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._folder)))
            contests = self._train(run, scratch, workers)
            self._measure_latencies(contests, workers, stack)
            results = [contest.result for contest in contests]
            for file in CHECK_FILES:
                run.attach(self._out / file)
            conclude(run, self._store, results, self._reporting, self._out, self._terminal)
            if failed := [each.combination.name for each in contests if each.result.error]:
                raise SegbenchError(f"{listed(failed)} failed. The log is in {self._folder}.")
        return results

    def _train(self, run: "Run", scratch: Path, workers: list[Worker]) -> list["Contest"]:
        from ..tracking.tuning import open_storage
        from .contest import Arena, Contest

        options, terminal, count = self._options, self._terminal, len(self._combinations)
        each = f"{options.trials} trial(s) and {options.seeds} final training(s)"
        terminal.say(f"\n{count} combination(s), each with {each}", "bold")
        with terminal.progress("Training", count * (options.trials + options.seeds)) as bar:
            storage, code = open_storage(self._store), copy_code(scratch)
            arena = Arena(options, self._objective, run, storage, scratch, code, terminal, bar)
            contests = [
                Contest(arena, combination, self._datasets[combination.recipe.data_options])
                for combination in self._combinations
            ]
            _train_all(contests, workers)
        return contests

    def _start_workers(self, stack: ExitStack, most: int | None = None) -> list[Worker]:
        count = most or min(self._options.workers, len(self._combinations))
        models = {each.recipe.model for each in self._combinations}
        workers = []
        for _ in range(count):
            workers.append(
                Worker(models, max(1, usable_cores() // count), self._folder / "workers.log")
            )
            stack.callback(workers[-1].stop)
        return workers

    def _measure_latencies(
        self, contests: Sequence["Contest"], workers: list[Worker], stack: ExitStack
    ) -> None:
        """With every core and nothing else running, however many workers trained."""
        if len(workers) > 1:
            for worker in workers:
                worker.stop()
            workers = self._start_workers(stack, most=1)
        with self._terminal.progress("Timing", len(contests)) as bar:
            for contest in contests:
                if not contest.result.error:
                    contest.measure_latency(workers[0])
                bar.advance(1)

    def _that_can_differ(self, plan: Plan) -> list[Combination]:
        bands = self._dataset.intake.bands
        variants = dict.fromkeys(each.recipe.variant for each in plan.combinations)
        unfit = [name for name in variants if bands != 3 and Variant(name).needs_colour]
        if named := [name for name in unfit if name not in plan.optional_variants]:
            raise InputError(
                f"{listed(named)} needs colour images, and these have {bands} band(s). "
                "Use another variant, or pick three bands with `channels`."
            )
        if unfit:
            self._terminal.say(
                f"Skipping {listed(unfit)}: these images have {bands} band(s), not RGB."
            )
        return [each for each in plan.combinations if each.recipe.variant not in unfit]

    def _tags(self) -> dict[str, object]:
        return code_tags() | {
            "segbench.dataset": self._dataset.name,
            "segbench.data_digest": self._dataset.digest,
            "segbench.synthetic": self._dataset.is_synthetic,
            "segbench.objective": json.dumps(
                {"measure": self._options.objective, "classes": self._options.objective_classes}
            ),
            "segbench.protocol": self._combinations[0].recipe.protocol,
        }


def _objective(options: StudyOptions, dataset: Dataset) -> Objective:
    names, in_val = dataset.legend.names, dataset.count(dataset.splits["val"])
    for name in options.objective_classes:
        if name not in names:
            raise UnknownNameError("class in `objective_classes`:", name, names)
        if not in_val[names.index(name)]:
            raise InputError(f"Val has no pixel of '{name}', so it cannot be in the objective.")
    return Objective(options.objective, tuple(map(names.index, options.objective_classes)))


def _train_all(contests: Sequence["Contest"], workers: Sequence[Worker]) -> None:
    """Each worker takes a whole combination at a time, and so traces its network only once."""
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def train(contest: "Contest") -> None:
        worker = idle.get()
        try:
            contest.train(worker)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(len(workers)) as pool:
        futures = [pool.submit(train, contest) for contest in contests]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.stop()
            raise
