"""A trained predictor as an MLflow model, logged without loading it."""

import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from ..errors import InputError
from .runs import Run

_SIGNATURE = ModelSignature(
    Schema([ColSpec("binary", "image")]), Schema([ColSpec("binary", "mask")])
)
# MLflow passes the model from its source file to `save_model` through a global.
_SAVING = threading.Lock()


def log_model(
    run: Run, name: str, predictor: Path, code: Path, example: bytes, params: Mapping[str, object]
) -> str:
    """Log a predictor's folder with a copy of the code, and return the model's URI."""
    texts = {key: str(value) for key, value in params.items()}
    logged = run.client.create_logged_model(run.experiment_id, name, run.id, params=texts)
    described = Model(logged.artifact_location, run.id, model_id=logged.model_id)
    requirements = (predictor / "requirements.txt").read_text(encoding="utf-8").split()
    with tempfile.TemporaryDirectory() as scratch, _SAVING:
        mlflow.pyfunc.save_model(
            f"{scratch}/model",
            python_model=str(Path(__file__).with_name("pyfunc_model.py")),
            artifacts={"predictor": str(predictor), "code": str(code)},
            signature=_SIGNATURE,
            input_example=pd.DataFrame({"image": [example]}),
            pip_requirements=[f"mlflow=={mlflow.__version__}", *requirements],
            mlflow_model=described,
        )
        run.client.log_model_artifacts(logged.model_id, f"{scratch}/model")
    run.client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, step=0)])
    run.client.finalize_logged_model(logged.model_id, "READY")
    return str(logged.model_uri)


def find_model(client: MlflowClient, model_uri: str) -> LoggedModel:
    """The logged model behind `models:/ID`, `models:/NAME/VERSION`, `models:/NAME@ALIAS` or
    `runs:/RUN/NAME`. MLflow's own functions would ask its global store, not this client's."""
    scheme, _, path = model_uri.partition(":/")
    name, _, rest = path.strip("/").partition("/")
    try:
        if scheme == "runs":
            outputs = getattr(client.get_run(name).outputs, "model_outputs", [])
            logged = [client.get_logged_model(each.model_id) for each in outputs]
            if named := [each for each in logged if rest in ("", each.name)]:
                return named[0]
            raise InputError(f"{model_uri} is not a model. Use a `model_uri` of results.csv.")
        if "@" in name:
            registered = client.get_model_version_by_alias(*name.rsplit("@", 1))
        elif rest == "latest":
            versions = client.get_registered_model(name).latest_versions
            registered = client.get_model_version(name, str(max(int(v.version) for v in versions)))
        elif rest:
            registered = client.get_model_version(name, rest)
        else:
            return client.get_logged_model(name)
        if registered.model_id:
            return client.get_logged_model(registered.model_id)
        return find_model(client, str(registered.source))
    except MlflowException as error:
        raise InputError(
            f"{model_uri} is not in this tracking store: {error.message} "
            "Run this where you ran the study, or set MLFLOW_TRACKING_URI."
        ) from error


def fetch_predictor(client: MlflowClient, model_uri: str, destination: Path) -> Path:
    """Download a logged model's predictor into `destination`. None of its code is run."""
    location = f"{find_model(client, model_uri).artifact_location}/artifacts/predictor"
    try:
        return Path(
            download_artifacts(
                location, dst_path=str(destination), tracking_uri=client.tracking_uri
            )
        )
    except (MlflowException, OSError) as error:
        raise InputError(f"{model_uri} holds no segbench predictor: {error}") from error
