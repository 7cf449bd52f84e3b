"""Workers on a Ray cluster. Each is an actor that keeps one of our own worker processes.

Ray places the actors and reports their loss. The files of a task travel with it, so the machines
need to share nothing but the data.
"""

import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...optional import require
from ...preprocessing.cache import Cache, atomic
from ...preprocessing.dataset import Dataset
from ...preprocessing.loading import cached_here
from ...preprocessing.upkeep import cache_in_use
from ...tracking.store import OPTUNA_VARIABLE, Store
from ..plugins.trust import TRUST_VARIABLE
from ..provenance import code_digest
from .process import Process
from .shares import Division, Machine, Share
from .worker import MachineLostError, Reply, Worker

Files = dict[tuple[str, str], bytes]
"""Contents, by a task's field and by the path below the path in that field."""


def refuse_local_stores(store: Store) -> None:
    if store.is_local:
        raise InputError(
            "A study on Ray needs an MLflow server that also serves the artifacts, since a local "
            "store such as SQLite is lost with its machine. Set MLFLOW_TRACKING_URI to its URL."
        )
    if not store.has_postgres:
        raise InputError(
            "A study on Ray keeps its trials in PostgreSQL, since SQLite cannot lock across "
            f"machines. Set {OPTUNA_VARIABLE}=postgresql://USER:PASSWORD@HOST/DATABASE."
        )


@contextmanager
def joined(address: str) -> Iterator[list[Machine]]:
    """Be connected to a cluster, and give those of its machines that take work."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = require("ray", extra="cluster")
    try:
        ray.init(address, logging_level="CRITICAL", log_to_driver=False)
    except Exception as error:
        raise InputError(
            f"No Ray cluster answers at ray={address} ({type(error).__name__}). Start one, and "
            "run this on one of its machines."
        ) from None
    try:
        offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        machines = [
            Machine(int(each["CPU"]), each.get("memory", 0), int(each.get("GPU", 0)))
            for each in offers
            if each.get("CPU", 0) >= 1
        ]
        if not machines:
            raise InputError(f"No machine of the Ray cluster at {address} offers a CPU.")
        # Trainings are compared by their time, so all get a GPU or none does.
        yield [machine for machine in machines if machine.gpus] or machines
    finally:
        ray.shutdown()


def resources_of(machines: list[Machine], division: Division) -> dict[str, float]:
    """What each actor asks Ray for. More workers than cores each ask for part of one."""
    on_a_machine = math.ceil(division.workers / len(machines))
    cores = min(machine.cores for machine in machines) / on_a_machine
    gpus = min(machine.gpus for machine in machines) / on_a_machine
    return {
        "num_cpus": division.threads if cores >= 1 else math.floor(1000 * cores) / 1000,
        "num_gpus": min(1, math.floor(1000 * gpus) / 1000),
    }


class Actor(Worker):
    def __init__(self, models: Iterable[str], threads: int, resources: dict[str, float]) -> None:
        self._ray, self._stopped = require("ray", extra="cluster"), False
        self._paths: dict[str, Path] = {}
        keeper = self._ray.remote(_Keeper).options(**resources, scheduling_strategy="SPREAD")
        while True:
            self._keeper = keeper.remote()
            try:
                self.machine, self.hardware, code = self._call("start", list(models), threads)
                break
            except MachineLostError:
                continue
        if code != code_digest():
            raise InputError(
                f"The machine {self.machine} has other segbench code than this one. Install the "
                "same on all, and start Ray again."
            )

    def begin(self, task: Any) -> Reply:
        self._paths = _paths_of(task)
        return self._received(*self._call("begin", task, _changed(self._paths, {})))

    def answer(self, keep_going: bool) -> Reply:
        return self._received(*self._call("answer", keep_going))

    def stop(self) -> None:
        self._stopped = True
        self._ray.kill(self._keeper)

    def _received(self, reply: Reply, files: Files) -> Reply:
        _write(files, self._paths)
        return reply

    def _call(self, method: str, *arguments: Any) -> Any:
        failures = self._ray.exceptions
        try:
            return self._ray.get(getattr(self._keeper, method).remote(*arguments))
        except failures.RayTaskError as error:
            raise error.cause from None
        except failures.RayError as error:
            if getattr(error, "actor_init_failed", False):
                raise InputError("A machine of the cluster cannot import segbench.") from error
            raise KeyboardInterrupt if self._stopped else MachineLostError from None


class _Keeper:
    """Runs on a machine of the cluster."""

    def start(self, models: list[str], threads: int) -> tuple[str, str, str]:
        context = require("ray", extra="cluster").get_runtime_context()
        with cache_in_use():
            pass  # Leaving trims the cache. An actor never leaves again, because it is killed.
        self._holds = ExitStack()
        self._holds.enter_context(cache_in_use())
        self._folder = Cache().root / "tasks" / context.get_actor_id()
        os.environ[TRUST_VARIABLE] = "true"  # The only models that it loads are the study's own.
        self._process = Process(models, Share(threads), self._folder.with_suffix(".log"))
        self._datasets: dict[object, Dataset] = {}
        name = f"{self._process.machine}/{context.get_node_id()[:8]}"
        return name, self._process.hardware, code_digest()

    def begin(self, task: Any, files: Files) -> tuple[Reply, Files]:
        self._paths = {key: self._folder / key / path.name for key, path in _paths_of(task).items()}
        self._stamps: dict[Path, int] = {}
        _write(files, self._paths)
        _changed(self._paths, self._stamps)
        key = task.dataset.digest, task.dataset.intake
        if key not in self._datasets:
            with tempfile.TemporaryDirectory() as state:
                self._datasets[key] = cached_here(task.dataset, Path(state))
        own = replace(task, dataset=self._datasets[key], **self._paths)
        return self._with_files(self._process.begin(own))

    def answer(self, keep_going: bool) -> tuple[Reply, Files]:
        return self._with_files(self._process.answer(keep_going))

    def _with_files(self, reply: Reply) -> tuple[Reply, Files]:
        files = _changed(self._paths, self._stamps)
        if reply[0] != "check":
            shutil.rmtree(self._folder, ignore_errors=True)
        return reply, files


def _paths_of(task: object) -> dict[str, Path]:
    return {field: value for field, value in vars(task).items() if isinstance(value, Path)}


def _changed(paths: dict[str, Path], stamps: dict[Path, int]) -> Files:
    """The files at or below these paths that `stamps` has not seen as they are now."""
    files = {}
    for field, top in paths.items():
        for path in filter(Path.is_file, [top, *top.rglob("*")]):
            if stamps.get(path) != (stamp := path.stat().st_mtime_ns):
                stamps[path] = stamp
                files[field, path.relative_to(top).as_posix()] = path.read_bytes()
    return files


def _write(files: Files, paths: dict[str, Path]) -> None:
    for (field, below), content in files.items():
        with atomic(paths[field] / below) as partial:
            partial.write_bytes(content)
