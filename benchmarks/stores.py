"""What a benchmarked study left in its SQLite store."""

from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Run


def runs_in(store: Path) -> list[Run]:
    client = _client(store)
    return client.search_runs([each.experiment_id for each in client.search_experiments()])


def checks_in(store: Path, curve: str) -> list[Metric]:
    """One curve's value at every check of every training."""
    history = _client(store).get_metric_history
    return [check for run in runs_in(store) for check in history(run.info.run_id, f"curve/{curve}")]


def _client(store: Path) -> MlflowClient:
    return MlflowClient(f"sqlite:///{store.absolute()}")
