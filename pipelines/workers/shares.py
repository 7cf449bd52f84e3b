"""How many trainings run at once, and what each one gets of its machine."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from ...preprocessing.parallel import usable_cores
from ...tracking import method

_THREAD_VARIABLES = (
    "TF_NUM_INTRAOP_THREADS",
    "OMP_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "NUMBA_NUM_THREADS",
)
_MEMORY_FOR_A_WORKER = 4 * 2**30
# A guess: a training's speed grows as its threads to this power. Only two cores were measured.
_SCALING = 0.7


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: float
    gpus: int

    @classmethod
    def here(cls) -> "Machine":
        return cls(usable_cores(), psutil.virtual_memory().available, len(_gpus()))

    @property
    def most_workers(self) -> int:
        return max(1, min(self.gpus or self.cores, int(self.memory // _MEMORY_FOR_A_WORKER)))


@dataclass(frozen=True)
class Share:
    threads: int
    processors: tuple[int, ...] = ()
    """Those that it may run on. Empty means any."""
    gpu: str | None = None

    @property
    def environment(self) -> dict[str, str]:
        return {
            **dict.fromkeys(_THREAD_VARIABLES, str(self.threads)),
            **({} if self.gpu is None else {"CUDA_VISIBLE_DEVICES": self.gpu}),
            "KERAS_BACKEND": "tensorflow",
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",
            # NumPy's idle threads would spin on the cores that TensorFlow needs.
            "OPENBLAS_NUM_THREADS": "1",
        }


@dataclass(frozen=True)
class Division:
    workers: int
    threads: int
    is_strict: bool
    """With a budget on the clock, a training must not gain from its neighbour's rest."""

    @classmethod
    def choose(
        cls,
        machines: Sequence[Machine],
        trainings: int,
        is_on_the_clock: bool,
        workers: int | None = None,
        threads: int | None = None,
    ) -> "Division":
        """`trainings` can run at once without changing each other's results.

        On the clock, a share decides a score, so it must not depend on the size of the study.
        """
        cores = min(machine.cores for machine in machines)

        def threads_for(count: int) -> int:
            return min(cores, threads or max(1, cores // math.ceil(count / len(machines))))

        def duration(count: int) -> float:
            return float(math.ceil(trainings / count) / threads_for(count) ** _SCALING)

        if is_on_the_clock:
            count = workers or sum(machine.gpus or 1 for machine in machines)
            room = sum(machine.cores // threads_for(count) for machine in machines)
            return cls(min(count, room), threads_for(count), is_strict=True)
        most = sum(
            min(each.most_workers, max(1, each.cores // (threads or 1))) for each in machines
        )
        count = workers or min(range(1, most + 1), key=duration)
        return cls(count, threads_for(count), is_strict=False)

    def local_shares(self) -> list[Share]:
        gpus = _gpus()
        return [
            Share(self.threads, self._processors(at), gpus[at % len(gpus)] if gpus else None)
            for at in range(self.workers)
        ]

    def _processors(self, worker: int) -> tuple[int, ...]:
        parts = usable_cores() // self.threads
        if not self.is_strict or parts < 2 or not hasattr(os, "sched_getaffinity"):
            return ()
        # Dealt out like cards, which keeps a core's two threads together as Linux numbers them.
        allowed = sorted(os.sched_getaffinity(0))
        return tuple(allowed[worker::parts][: len(allowed) // parts])


def _gpus() -> list[str]:
    """NVIDIA's, as CUDA_VISIBLE_DEVICES names them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name not in ("", "-1")]
    return list(method.gpus())
