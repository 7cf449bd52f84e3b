"""The model that a user names: an MLflow address, or a folder."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ...preprocessing.options import DataOptions
from ...preprocessing.text_files import read_yaml
from ...tracking.store import Store
from ..deployment import DeploymentOptions
from ..hushing import hushed
from ..inference.manifest import MANIFEST, Manifest
from ..predictor import STEP_STATE, Predictor
from ..settings import validated
from .arguments import Arguments
from .options import DATA_SETTINGS, POSTPROCESS_SETTINGS

EXPORT_RECORD = "export.json"

_MLFLOW_MODEL = "MLmodel"


class Fold(NamedTuple):
    """The part of a cross-validation that a model was validated on."""

    number: int
    of: int


@dataclass(frozen=True)
class Stored:
    """A predictor's files. All but a trusted plug-in are only read as data, whoever made them."""

    folder: Path
    uri: str | None = None
    trained_on: Mapping[str, Any] = field(default_factory=dict)
    """The data settings of the run that made it, where that is known."""
    fold: Fold | None = None

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    @property
    def model_bytes(self) -> int:
        """Of the files that hold what it learned, in the form that it runs."""
        exported = self.manifest.deployment.export_format
        names = (*exported.files, STEP_STATE) if exported else self.folder.glob("*.npz")
        return sum((self.folder / Path(name).name).stat().st_size for name in names)

    def deployment(self, changes: Mapping[str, Any]) -> DeploymentOptions:
        return validated(DeploymentOptions, self.manifest.deployment.model_dump() | dict(changes))

    def load(
        self, changes: Mapping[str, Any], images_at_once: int = 1, native: bool = False
    ) -> Predictor:
        """Its predictor, with these changes to its postprocessing."""
        manifest = self.manifest.model_copy(update={"deployment": self.deployment(changes)})
        with hushed():
            return replace(Predictor.load(self.folder, images_at_once, native), manifest=manifest)

    def is_trained_on(self, given: Mapping[str, Any]) -> bool:
        """Whether these data settings name the data of its run, or no data at all."""
        if "data" in given:
            own, named = self.trained_on.get("data"), Path(given["data"]).expanduser()
            return own is not None and Path(own).resolve() == named.resolve()
        known = self.trained_on.get("dataset")
        return known is not None and given.get("dataset", known) == known

    def fold_of(self, given: Mapping[str, Any]) -> Fold | None:
        return self.fold if self.is_trained_on(given) else None

    def data_options(self, given: Mapping[str, Any]) -> DataOptions:
        """Its own data is read and split as it was in training."""
        settings = dict(self.trained_on if self.is_trained_on(given) else {}) | dict(given)
        if not settings.keys() & {"data", "dataset"}:
            raise InputError("This needs labelled images. Name their folder with --data.")
        own = self.manifest.intake.model_dump(include={"size", "reduction", "channels"})
        return validated(DataOptions, own | settings)


def is_model(model: Path | str) -> bool:
    folder = Path(model).expanduser()
    return not folder.is_dir() or any((folder / own).exists() for own in (MANIFEST, _MLFLOW_MODEL))


@contextmanager
def locate(model: Path | str) -> Iterator[Stored]:
    folder = Path(model).expanduser()
    if re.match(r"(models|runs):/", str(model)):
        with tempfile.TemporaryDirectory() as scratch:
            yield _fetch(str(model), Path(scratch))
    elif (folder / _MLFLOW_MODEL).is_file():
        model_id = (read_yaml(folder / _MLFLOW_MODEL) or {}).get("model_id")
        yield Stored(folder / "artifacts" / "predictor", model_id and f"models:/{model_id}")
    elif folder.is_dir():
        yield Stored(folder, Manifest.read(folder).exported_from)
    else:
        raise InputError(
            f"'{model}' is not a model. Name an exported folder, or an address such as "
            "models:/m-1a2b from the column model_uri of results.csv."
        )


def load(model: Path | str, **postprocessing: Any) -> Predictor:
    """The predictor of an MLflow address or an exported folder. It maps an image to class ids."""
    with locate(model) as stored:
        return stored.load(Arguments(postprocessing, POSTPROCESS_SETTINGS).among(postprocessing))


def _fetch(uri: str, scratch: Path) -> Stored:
    store = Store.current()
    if store.is_missing:
        raise InputError(
            f"There is no {store.database} to find {uri} in. Run this where you ran the study, "
            "or set MLFLOW_TRACKING_URI."
        )
    if not find_spec("mlflow"):
        raise InputError(f"{uri} needs MLflow, which this installation lacks. Name an export.")
    from ...tracking.logged_models import fetch_predictor, find_model
    from ...tracking.runs import connect

    client = connect(store)
    logged = find_model(client, uri)
    folder = fetch_predictor(client, logged.model_uri, scratch)
    if not logged.source_run_id:
        return Stored(folder, logged.model_uri)
    run, fold = client.get_run(logged.source_run_id).data, None
    if "fold" in run.params:
        combination = client.get_run(run.tags["mlflow.parentRunId"]).data
        fold = Fold(int(run.params["fold"]), int(combination.params["folds"]))
    settings = {name: run.params[name] for name in DATA_SETTINGS if run.params.get(name)}
    return Stored(folder, logged.model_uri, settings, fold)
