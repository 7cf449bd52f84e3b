"""The part of a study that needs the stores: its run, its locks and all of its contests."""

import json
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from ...preprocessing.cache import digest
from ...preprocessing.dataset import Dataset
from ...tracking.ledger import Ledger, ownership
from ...tracking.locks import open_locks
from ...tracking.results import Result
from ...tracking.runs import Run
from ...tracking.store import Store
from ...tracking.tuning import open_storage
from ..provenance import code_tags, copy_code
from ..terminal import Terminal
from ..workers.crew import Crew
from ..workers.worker import Worker
from .arena import Arena
from .checkpoints import Checkpoints, scratch_folder
from .contest import Contest
from .entrants import Entrant, families

_SECONDS_BETWEEN_TRIES = 0.5


class Tournament:
    def __init__(self, store: Store, crew: Crew, terminal: Terminal) -> None:
        self._store, self._crew, self._terminal = store, crew, terminal
        self._storage = open_storage(store)
        self._checkpoints = Checkpoints(store.state / "checkpoints")

    def open(self, entrants: Sequence[Entrant], stack: ExitStack) -> Ledger:
        """The study's run lasts as long as `stack`, and ends by how that ends."""
        store, first = self._store, entrants[0]
        self._locks = locks = stack.enter_context(closing(open_locks(store, self._storage.engine)))
        name = first.options.name or f"{_title(first.dataset)} study"
        run = Run.open_study(store, name, _study_tags(first) | ownership(locks))
        self._ledger = ledger = Ledger(stack.enter_context(run), locks)
        # A second copy of the command waits here, and then finds all the work done.
        stack.enter_context(self._holding(key_of(entrants), "the same combinations"))
        ledger.close_abandoned_runs()
        self._checkpoints.remove_forgotten(locks)
        scratch = scratch_folder(store.state / "scratch", ledger.owner, locks)
        self._scratch = stack.enter_context(scratch)
        return ledger

    def play(self, entrants: Sequence[Entrant]) -> list[Result]:
        options, terminal = entrants[0].options, self._terminal
        each = f"{options.trials} trial(s) and {options.finals} final training(s)"
        terminal.say(f"\n{len(entrants)} combination(s), each with {each}", "bold")
        trainings = sum(one.trials + options.finals for one in entrants)
        with terminal.progress("Training", trainings) as bar:
            shared = self._ledger, self._storage, self._crew.pool, self._checkpoints
            arena = Arena(*shared, self._scratch, copy_code(self._scratch), terminal, bar)
            contests = {one.name: Contest(arena, one) for one in entrants}
            self._train([[contests[one.name] for one in family] for family in families(entrants)])
        self._time([contest for contest in contests.values() if not contest.result.error])
        return [contest.result for contest in contests.values()]

    def _train(self, kin: list[list[Contest]]) -> None:
        """A family keeps to one worker, which then traces its network only once."""
        pool, unfinished = self._crew.pool, list(kin)
        # Trials that overlap learn less from each other, so they do only where workers are spare.
        trials_at_once = math.ceil(pool.size / len(kin))

        def train(family: list[Contest]) -> None:
            first = family[0].entrant
            with self._holding(first.training_key, first.name):
                for contest in family:
                    contest.train(trials_at_once, lambda: math.ceil(pool.size / len(unfinished)))
                self._checkpoints.remove(first.training_key)
            unfinished.remove(family)

        pool.for_each(train, kin, pool.size)

    def _time(self, contests: list[Contest]) -> None:
        """On one machine, with all its cores and nothing else running."""

        def time_all(worker: Worker) -> None:
            with self._terminal.progress("Timing", len(contests)) as bar:
                for contest in contests:
                    contest.measure_latency(worker)
                    bar.advance(1)

        if contests:
            self._crew.alone().using(time_all)

    def _holding(self, key: str, what: str) -> AbstractContextManager[None]:
        if self._locks.is_held(key):
            self._terminal.say(f"Waiting for another study, which is training {what}")
        return self._locks.holding(key, lambda: self._crew.pool.pause(_SECONDS_BETWEEN_TRIES))


def key_of(entrants: Sequence[Entrant]) -> str:
    return digest([each.tags["segbench.key"] for each in entrants])


def _title(dataset: Dataset) -> str:
    return Path(dataset.source).stem if dataset.name == "folder" else dataset.name


def _study_tags(entrant: Entrant) -> dict[str, object]:
    options, dataset = entrant.options, entrant.dataset
    objective = {"measure": options.objective, "classes": options.objective_classes}
    return {
        **code_tags(),
        "segbench.dataset": dataset.name,
        "segbench.data_digest": dataset.digest,
        "segbench.synthetic": dataset.is_synthetic,
        "segbench.objective": json.dumps(objective),
        "segbench.protocol": entrant.recipe.protocol,
    }
