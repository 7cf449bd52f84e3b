"""Where records go. This imports no MLflow, so that `check` can find its state at once."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlencode

import platformdirs
import xxhash
from filelock import FileLock

from ..errors import InputError

OPTUNA_VARIABLE = "SEGBENCH_OPTUNA_STORAGE"
MLFLOW_PORT = 5055
DASHBOARD_PORT = 8055
NO_STUDY = "No study was found here. Run this where you ran the study, or set MLFLOW_TRACKING_URI."

_SQLITE = "sqlite:///"
_ADDRESS_VARIABLES = ("MLFLOW_TRACKING_URI", OPTUNA_VARIABLE, "RAY_ADDRESS")
_SECRET_VARIABLES = (
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_TOKEN",
    "PGPASSWORD",
    "RAY_AUTH_TOKEN",
)


@dataclass(frozen=True)
class Store:
    """An MLflow tracking store, and the folder that holds what else belongs to it."""

    uri: str
    state: Path

    @classmethod
    def current(cls, data: Path | None = None) -> "Store":
        """The store that MLflow itself would use. Its state is never put inside `data`."""
        uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
        if not uri.startswith(_SQLITE):
            return cls(uri, _state_away_from(uri))
        database = Path(uri.removeprefix(_SQLITE)).resolve()
        uri = f"{_SQLITE}{database.as_posix()}"
        beside, away = database.parent / ".segbench" / database.stem, _state_away_from(uri)
        in_the_data = data is not None and beside.is_relative_to(data.expanduser().resolve())
        return cls(uri, away if not beside.exists() and (in_the_data or away.exists()) else beside)

    @property
    def database(self) -> Path | None:
        """The store's file, if it is SQLite."""
        return Path(self.uri.removeprefix(_SQLITE)) if self.uri.startswith(_SQLITE) else None

    @property
    def is_missing(self) -> bool:
        """Connecting would make an empty one."""
        return bool(self.database and not self.database.exists())

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith(("http://", "https://", "databricks"))

    @property
    def optuna_uri(self) -> str:
        """It may hold a password, so it comes from the environment and is never a setting."""
        given = os.environ.get(OPTUNA_VARIABLE)
        if given and not re.match(r"postgres(ql)?(\+\w+)?://", given):
            raise InputError(f"{OPTUNA_VARIABLE} should start with postgresql://, or be unset.")
        if given:
            return re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", given)
        return f"{_SQLITE}{(self.state / 'optuna.db').as_posix()}"

    @property
    def has_postgres(self) -> bool:
        return not self.optuna_uri.startswith(_SQLITE)

    def creating(self) -> FileLock:
        """Held while a database may be made: two processes that make one at once both crash."""
        self.state.mkdir(parents=True, exist_ok=True)
        return FileLock(self.state / "creating.lock")


def _state_away_from(uri: str) -> Path:
    return platformdirs.user_data_path("segbench") / xxhash.xxh3_64_hexdigest(uri.encode())


def without_secrets(text: str) -> str:
    """A library's message, less any password that the environment holds."""
    addresses = " ".join(os.environ.get(name, "") for name in _ADDRESS_VARIABLES)
    found = re.findall(r"://[^:/@\s]*:(\S+)@", addresses)
    found += re.findall(r"password=([^&\s]+)", addresses)
    secrets = {*found, *map(unquote, found), *map(os.environ.get, _SECRET_VARIABLES)}
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def runs_page(experiment_id: str, run_id: str = "", port: int = MLFLOW_PORT) -> str:
    return _page(f"experiments/{experiment_id}/runs/{run_id}".rstrip("/"), port)


def comparison_page(experiment_id: str, run_ids: list[str], port: int) -> str:
    runs, experiments = (
        json.dumps(ids, separators=(",", ":")) for ids in (run_ids, [experiment_id])
    )
    return _page("compare-runs", port, runs=runs, experiments=experiments)


def _page(path: str, port: int, **query: str) -> str:
    """A link into the MLflow UI. Without the workflow type it opens in its GenAI view."""
    query["workflowType"] = "machine_learning"
    return f"http://127.0.0.1:{port}/#/{path}?{urlencode(query)}"
