"""MLflow runs, nested as study > combination > trial or final.

Every call names its run, because MLflow's "active run" is confused by the one `mlflow run` opens.
"""

import glob
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.entities import Run as Record
from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_MAX_RETRIES

from ..errors import InputError
from .store import Store, runs_page, without_secrets

FORMAT_VERSION = 1
PARENT = "mlflow.parentRunId"

Level = Literal["study", "combination", "trial", "final"]

_EXPERIMENT = "segbench"
_LONGEST_CLASS_KEY = 100
_MOST_COMPARED = 24


@dataclass(frozen=True)
class Run:
    """As a context manager, it ends as FINISHED, FAILED or KILLED by how the block ends."""

    client: MlflowClient
    experiment_id: str
    id: str
    lineage: Mapping[str, object]
    """Tags that it carries and hands down."""
    known_params: frozenset[str] = frozenset()
    """Those that it had when it was opened again. MLflow lets no param change."""

    @classmethod
    def open_study(cls, store: Store, name: str, tags: Mapping[str, object]) -> Self:
        """The run that `mlflow run` made for this process, or else a new one."""
        client = connect(store)
        lineage = {"segbench.format": FORMAT_VERSION, **tags}
        own = _texts(lineage | {"segbench.level": "study"})
        # Taken out, so that a second study in this process gets a run of its own.
        if run_id := os.environ.pop("MLFLOW_RUN_ID", None):
            info = client.get_run(run_id).info
            is_made_up = re.fullmatch(r"[a-z]+-[a-z]+-\d+", info.run_name or "")
            client.update_run(run_id, "RUNNING", name if is_made_up else None)
        else:
            info = client.create_run(_experiment_id(client, store), tags=own, run_name=name).info
        run = cls(
            client, info.experiment_id, info.run_id, lineage | {"segbench.study": info.run_id}
        )
        run.log(tags={**own, **run.lineage})
        return run

    def child(
        self,
        level: Level,
        name: str,
        lineage: Mapping[str, object] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> Self:
        lineage = {**self.lineage, **(lineage or {})}
        own = {**lineage, **(tags or {}), "segbench.level": level, PARENT: self.id}
        info = self.client.create_run(self.experiment_id, tags=_texts(own), run_name=name).info
        return type(self)(self.client, self.experiment_id, info.run_id, lineage)

    def adopt(self, record: Record, name: str, lineage: Mapping[str, object] | None = None) -> Self:
        """Open a stored run again, as a child of this one."""
        lineage, info = {**self.lineage, **(lineage or {})}, record.info
        known = frozenset(record.data.params)
        run = type(self)(self.client, info.experiment_id, info.run_id, lineage, known)
        run.log(tags=lineage | {PARENT: self.id})
        if "segbench.error" in record.data.tags:
            self.client.delete_tag(run.id, "segbench.error")
        self.client.update_run(run.id, "RUNNING", name)
        return run

    @property
    def record(self) -> Record:
        return self.client.get_run(self.id)

    @property
    def page(self) -> str:
        return runs_page(self.experiment_id, self.id)

    def log(
        self,
        *,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, object] | None = None,
        step: int = 0,
    ) -> None:
        now = int(1000 * time.time())
        self.client.log_batch(
            self.id,
            [Metric(key, float(value), now, step) for key, value in (metrics or {}).items()],
            [Param(*each) for each in _texts(params).items() if each[0] not in self.known_params],
            [RunTag(*each) for each in _texts(tags).items()],
        )

    def describe(self, markdown: str) -> None:
        self.log(tags={"mlflow.note.content": markdown})

    def attach(self, path: Path) -> None:
        """A file, or the contents of a folder."""
        (self.client.log_artifacts if path.is_dir() else self.client.log_artifact)(
            self.id, str(path)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.end(error)

    def end(self, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self.log(tags={"segbench.error": without_secrets(str(error))[-2000:]})
        status = "FAILED" if isinstance(error, Exception) else "KILLED" if error else "FINISHED"
        self.client.set_terminated(self.id, status)


def connect(store: Store) -> MlflowClient:
    try:
        with store.creating(), _impatient():
            if store.database and not store.database.exists():
                _create_whole(store.database)
            client = MlflowClient(store.uri)
            client.search_experiments(max_results=1)
    except Exception as error:  # Each kind of store has its own errors, which may quote a password.
        raise InputError(
            f"The MLflow tracking store cannot be opened ({type(error).__name__}). "
            "Check MLFLOW_TRACKING_URI, or unset it to use ./mlflow.db."
        ) from error
    return client


def _create_whole(database: Path) -> None:
    """Under another name first, since a kill halfway would leave a store that never opens."""
    for leftover in database.parent.glob(f".{glob.escape(database.name)}.*.partial*"):
        leftover.unlink()
    partial = database.with_name(f".{database.name}.{uuid4().hex}.partial")
    MlflowClient(f"sqlite:///{partial.as_posix()}").search_experiments()
    partial.replace(database)


@contextmanager
def _impatient() -> Iterator[None]:
    """MLflow retries a request for four minutes. That rides out a restart, but not a typo."""
    is_ours = not MLFLOW_HTTP_REQUEST_MAX_RETRIES.is_set()
    if is_ours:
        MLFLOW_HTTP_REQUEST_MAX_RETRIES.set(2)
    try:
        yield
    finally:
        if is_ours:
            MLFLOW_HTTP_REQUEST_MAX_RETRIES.unset()


def paged(search: Callable[..., Any]) -> Iterator[Any]:
    """All the results of one of the client's searches."""
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))


def latest_combinations(client: MlflowClient) -> tuple[str, list[str]] | None:
    """The experiment of the newest study that began to train, and its combinations' runs."""
    experiments = [each.experiment_id for each in client.search_experiments()]
    query = "tags.`segbench.level` = 'combination'"
    for newest in client.search_runs(experiments, query, max_results=1):
        query += f" and tags.`segbench.study` = '{newest.data.tags['segbench.study']}'"
        order = ["metrics.val_objective DESC"]
        found = client.search_runs(experiments, query, max_results=_MOST_COMPARED, order_by=order)
        return newest.info.experiment_id, [run.info.run_id for run in found]
    return None


def class_keys(names: Sequence[str]) -> list[str]:
    """Class names as parts of metric keys, which allow few characters. They stay distinct."""
    keys = [re.sub(r"[^\w -]+", "_", name)[:_LONGEST_CLASS_KEY].strip("_ ") for name in names]
    if len({key.casefold() for key in keys if key}) < len(keys):
        return [f"{position} {key}".strip() for position, key in enumerate(keys)]
    return keys


def _experiment_id(client: MlflowClient, store: Store) -> str:
    if experiment_id := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return experiment_id
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or _EXPERIMENT
    with store.creating():
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            artifacts = (store.state / "artifacts").as_uri() if store.is_local else None
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return client.create_experiment(name, artifacts, kind)
    if experiment.lifecycle_stage == "deleted":
        raise InputError(
            f"The MLflow experiment '{name}' was deleted. Restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`, or name another in MLFLOW_EXPERIMENT_NAME."
        )
    return str(experiment.experiment_id)


def _texts(values: Mapping[str, object] | None) -> dict[str, str]:
    return {key: _text(value) for key, value in (values or {}).items()}


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
