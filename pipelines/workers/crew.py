"""A study's workers: how many there are, and where."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..options import MachineOptions
from . import cluster
from .pool import Hire, Pool
from .process import Process
from .shares import Division, Machine


@dataclass(frozen=True)
class Demand:
    """What a study has for workers to do."""

    models: Sequence[str]
    is_on_the_clock: bool
    independent: int
    """Trainings that can run at once without changing each other's results."""
    most: int
    """Trainings that can run at once at all."""


class Crew:
    """Its workers start at once, and stop with `stack`."""

    def __init__(self, options: MachineOptions, demand: Demand, log: Path, stack: ExitStack):
        self._options, self._models, self._log, self._stack = options, demand.models, log, stack
        self._machines = (
            stack.enter_context(cluster.joined(options.ray)) if options.ray else [Machine.here()]
        )
        workers = options.workers
        if workers and not demand.is_on_the_clock:
            workers = min(workers, demand.most)
        division = Division.choose(
            self._machines, demand.independent, demand.is_on_the_clock, workers, options.threads
        )
        self.division = replace(division, workers=min(division.workers, demand.most))
        self.pool = self._hire(self.division)

    def alone(self) -> Pool:
        """One worker with a whole machine, in place of all the others."""
        cores = min(machine.cores for machine in self._machines)
        if (self.division.workers, self.division.threads) != (1, cores):
            self.pool.close()
            self.pool = self._hire(Division(1, cores, is_strict=False))
        return self.pool

    def _hire(self, division: Division) -> Pool:
        models, hires = self._models, list[Hire]()
        if self._options.ray:
            resources = cluster.resources_of(self._machines, division)
            hires += [
                partial(cluster.Actor, models, division.threads, resources)
            ] * division.workers
        else:
            hires += [partial(Process, models, each, self._log) for each in division.local_shares()]
        pool = Pool(hires)
        self._stack.callback(pool.close)
        return pool
