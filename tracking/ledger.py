"""What earlier studies did, and how a new one takes it up.

The tracking store is the only record. A trial or a final counts as done from the one write that
gives it an outcome, and every other step can be repeated. So a study may die at any moment.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple
from uuid import uuid4

from mlflow.entities import Run as Record
from mlflow.exceptions import MlflowException

from ..errors import refuse_newer_format
from .locks import Locks
from .runs import FORMAT_VERSION, PARENT, Run, paged

OUTCOME = "segbench.outcome"
MODEL_URI = "segbench.model_uri"

_OWNER = "segbench.owner"
_STUDY = "segbench.study"
_WORK = "segbench.work"
_JOB = "segbench.job"
_RUNNING = "attributes.status = 'RUNNING'"
_PROJECT_TAGS = ("mlflow.source.name", "mlflow.project.entryPoint", "mlflow.user")


def ownership(locks: Locks) -> dict[str, str]:
    """Tags for a new study's runs. They name a lock that is held for as long as it lives."""
    owner = uuid4().hex
    locks.take(owner)
    return {"segbench.home": locks.home, _OWNER: owner}


@dataclass(frozen=True)
class Ledger:
    study: Run
    locks: Locks

    @property
    def owner(self) -> str:
        return str(self.study.lineage[_OWNER])

    def find(self, tags: Mapping[str, str]) -> list[Record]:
        """This home's runs that have these tags, newest first. Values must need no quoting."""
        wanted = {**tags, "segbench.home": self.locks.home}
        found = self._search(" and ".join(f"tags.`{key}` = '{wanted[key]}'" for key in wanted))
        for record in found:
            version = int(record.data.tags["segbench.format"])
            refuse_newer_format(f"The run {record.info.run_id}", "run", version, FORMAT_VERSION)
        return found

    def close_abandoned_runs(self) -> None:
        """End as KILLED the runs that a dead study left RUNNING."""
        own = self.study.record.data.tags
        for record in self._search(_RUNNING):
            tags = record.data.tags
            if tags.get("segbench.home") == self.locks.home:
                is_abandoned = not self.locks.is_held(tags[_OWNER])
            else:
                # `mlflow run` made it, and died before we saw it. If it is only slow to start,
                # it will open itself again.
                is_alike = all(key in own and tags.get(key) == own[key] for key in _PROJECT_TAGS)
                is_abandoned = is_alike and "segbench.level" not in tags
            if is_abandoned:
                self.study.client.set_terminated(record.info.run_id, "KILLED")

    def conclude(self) -> None:
        """From here on, later studies may reuse this one's work, but not take it away."""
        self.close_abandoned_runs()
        # A request that was sent again, because its answer was lost, made a run that nobody used.
        for record in self._search(f"{_RUNNING} and tags.`{_OWNER}` = '{self.owner}'"):
            if record.info.run_id != self.study.id and not record.data.params:
                self.study.client.delete_run(record.info.run_id)
        self.study.log(tags={"segbench.concluded": True})

    def open_work(self, name: str, lineage: Mapping[str, str], effort: str, fresh: bool) -> "Work":
        """A combination's run, with all that was done under the same training key.

        The caller holds that key's lock. `effort` tells apart what the keys leave out.
        """
        tags = {"segbench.training_key": lineage["segbench.training_key"]}
        tags |= {"segbench.level": "combination"} | ({_STUDY: self.study.id} if fresh else {})
        earlier = self.find(tags)
        can_go_on = earlier and "segbench.spent" not in earlier[0].data.tags
        work = earlier[0].data.tags[_WORK] if can_go_on else uuid4().hex
        earlier = [each for each in earlier if each.data.tags[_WORK] == work]
        jobs = [each for each in self.find({_WORK: work}) if _JOB in each.data.tags]
        lineage, own = {**lineage, _WORK: work}, {"segbench.effort": effort}
        wanted = own | {"segbench.key": lineage["segbench.key"]}
        for record in earlier:
            if wanted.items() <= record.data.tags.items() and self._can_adopt(record):
                return Work(self._adopt(record, name, lineage, jobs), earlier, jobs)
        return Work(self.study.child("combination", name, lineage, own), earlier, jobs)

    def _can_adopt(self, combination: Record) -> bool:
        """Only from a study that was interrupted, and is dead."""
        tags = combination.data.tags
        if combination.info.experiment_id != self.study.experiment_id:
            return False
        studies = self.find({"segbench.level": "study", _STUDY: tags[_STUDY]})
        is_interrupted = any("segbench.concluded" not in each.data.tags for each in studies)
        return is_interrupted and not self.locks.is_held(tags[_OWNER])

    def _adopt(
        self, combination: Record, name: str, lineage: Mapping[str, str], jobs: list[Record]
    ) -> Run:
        client, former = self.study.client, combination.data.tags[_STUDY]
        for job in jobs:
            if job.data.tags[PARENT] == combination.info.run_id:
                client.set_tag(job.info.run_id, _STUDY, self.study.id)
        client.set_tag(former, "segbench.continued_in", self.study.id)
        return self.study.adopt(combination, name, lineage)

    def _search(self, query: str) -> list[Record]:
        client = self.study.client
        experiments = [each.experiment_id for each in paged(client.search_experiments)]
        return list(paged(partial(client.search_runs, experiments, query)))


class Job(NamedTuple):
    """A trial or a final that is under way."""

    run: Run
    name: str
    last_check: int
    """The last that was logged before an interruption."""


@dataclass(frozen=True)
class Work:
    """A combination's open run, and the runs that were there before it, newest first."""

    run: Run
    combinations: list[Record]
    jobs: list[Record]
    """Trials and finals."""

    @property
    def id(self) -> str:
        return str(self.run.lineage[_WORK])

    def study_name(self, name: str) -> str:
        """Of its Optuna study, which keeps the name of the combination that began it."""
        earlier = (each.data.tags.get("optuna.study") for each in self.combinations)
        return next(filter(None, earlier), f"{name} {self.id[:12]}")

    def done(self, job: str, tag: str = _JOB) -> Record | None:
        """The run in which a job got its outcome, unless its model has been deleted since."""
        for record in self.jobs:
            tags = record.data.tags
            if tags.get(tag) == job and OUTCOME in tags and self._is_whole(record):
                if record.info.status in ("KILLED", "RUNNING"):  # Cut off after its outcome.
                    status = "FINISHED" if tags[OUTCOME] in ("complete", "pruned") else "FAILED"
                    self.run.client.set_terminated(record.info.run_id, status)
                return record
        return None

    def open_job(self, level: Literal["trial", "final"], name: str, job: str) -> Job:
        """In its interrupted run if it has one, and else in a new one."""
        for record in self.jobs:
            if record.data.tags[_JOB] == job and OUTCOME not in record.data.tags:
                self._delete_models(record)
                return Job(self.run.adopt(record, name), name, self._last_check(record))
        return Job(self.run.child(level, name, tags={_JOB: job}), name, 0)

    def give_up(self) -> None:
        """Have the next study start this work again, as memory may have been short only now."""
        self.run.log(tags={"segbench.spent": True})

    def _is_whole(self, record: Record) -> bool:
        if not (uri := record.data.tags.get(MODEL_URI)):
            return True
        client, model_id = self.run.client, uri.removeprefix("models:/")
        try:
            client.get_logged_model(model_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return False
        return all(
            [
                client.list_logged_model_artifacts(model_id),
                client.list_artifacts(record.info.run_id),
            ]
        )

    def _delete_models(self, record: Record) -> None:
        client, info = self.run.client, record.info
        query = f"source_run_id = '{info.run_id}'"
        for model in client.search_logged_models([info.experiment_id], query):
            client.delete_logged_model(model.model_id)

    def _last_check(self, record: Record) -> int:
        curve = next((key for key in record.data.metrics if key.startswith("curve/")), None)
        history = self.run.client.get_metric_history(record.info.run_id, curve) if curve else []
        return max((point.step for point in history), default=0)
