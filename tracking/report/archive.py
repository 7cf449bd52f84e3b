"""Reading studies back from a tracking store. No text of a user's ever enters a query."""

import itertools
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run as Record
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ...errors import InputError, refuse_newer_format
from ...preprocessing.problems import listed
from ..runs import FORMAT_VERSION, paged
from ..store import NO_STUDY

__all__ = ["Archive", "Record", "json_tag"]

_PAGE = 500


class Archive:
    def __init__(self, client: MlflowClient) -> None:
        self.client = client
        self._experiments = [each.experiment_id for each in paged(client.search_experiments)]

    def studies(self, wanted: Sequence[str]) -> list[Record]:
        """By run id, its start, or name. With none, the newest that finished a combination."""
        known = list(self._search("study"))
        if wanted:
            found = [_continuation(_named(each, known), known) for each in wanted]
        else:
            found = list(itertools.islice(filter(self._has_a_result, known), 1))
        if not found:
            raise InputError(NO_STUDY)
        for study in found:
            version = int(study.data.tags["segbench.format"])
            refuse_newer_format(f"Study {study.info.run_id}", "run", version, FORMAT_VERSION)
        return list({each.info.run_id: each for each in found}.values())

    def combinations(self, study: Record) -> list[Record]:
        """In the order of the study's grid."""
        own = f"tags.`segbench.study` = '{_pattern(study.info.run_id)}'"
        found = self._search("combination", own)
        return sorted(found, key=lambda run: int(run.data.tags["segbench.position"]))

    def finals(self, ids: Sequence[str]) -> dict[str, Record]:
        """Without those that were deleted."""
        found: dict[str, Record] = {}
        for start in range(0, len(ids), _PAGE):
            quoted = ", ".join(f"'{_pattern(each)}'" for each in ids[start : start + _PAGE])
            runs = self._search("final", f"attributes.run_id IN ({quoted})")
            found |= {run.info.run_id: run for run in runs}
        return found

    def trials(self, combination: Record) -> list[Record]:
        if not (name := combination.data.tags.get("optuna.study")):
            return []
        count = float(combination.data.params.get("trials", "inf"))
        return [
            run
            for run in self._search("trial", f"tags.`optuna.study` LIKE '{_pattern(name)}'")
            if run.data.tags["optuna.study"] == name and int(run.data.tags["optuna.trial"]) < count
        ]

    def curve(self, final: Record, name: str) -> dict[int, float]:
        """By the number of the check. Empty if this kind of model has no such curve."""
        trained_in = final.data.tags.get("segbench.trained_in", final.info.run_id)
        history = self.client.get_metric_history(trained_in, f"curve/{name}")
        ordered = sorted(history, key=lambda each: (each.step, each.timestamp))
        return {each.step: each.value for each in ordered}

    @contextmanager
    def file(self, run: Record, name: str) -> Iterator[Path]:
        files = get_artifact_repository(run.info.artifact_uri, self.client.tracking_uri)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                path = files.download_artifacts(name, scratch)
            except (MlflowException, OSError) as error:
                raise InputError(
                    f"Run {run.info.run_id} has lost its {name}. If the tracking store was moved, "
                    "put its artifacts back where they were."
                ) from error
            yield Path(path)

    def _has_a_result(self, study: Record) -> bool:
        return any("segbench.model_uri" in each.data.tags for each in self.combinations(study))

    def _search(self, level: str, *conditions: str) -> Iterator[Record]:
        """Newest first."""
        query = " and ".join([f"tags.`segbench.level` = '{level}'", *conditions])
        return paged(partial(self.client.search_runs, self._experiments, query, max_results=_PAGE))


def json_tag(run: Record, name: str) -> Any:
    return json.loads(run.data.tags[name])


def _pattern(text: str) -> str:
    """MLflow's queries cannot escape a quote, so all but plain characters become wildcards."""
    return re.sub(r"[^\w ]", "_", text, flags=re.ASCII)


def _named(wanted: str, known: Sequence[Record]) -> Record:
    named = [each for each in known if each.info.run_name == wanted]
    found = named or [each for each in known if each.info.run_id.startswith(wanted)]
    if len(found) == 1:
        return found[0]
    if not known:
        raise InputError(NO_STUDY)
    choices = listed(f"{each.info.run_id} ({each.info.run_name})" for each in found or known)
    problem = "Several studies are" if found else "No study is"
    raise InputError(f"{problem} called '{wanted}'. Give one of these run ids: {choices}.")


def _continuation(study: Record, known: Sequence[Record]) -> Record:
    """An interrupted study's work is with the study that took it up."""
    later = study.data.tags.get("segbench.continued_in")
    return next((_continuation(each, known) for each in known if each.info.run_id == later), study)
