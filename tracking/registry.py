"""The recommended model, in MLflow's model registry."""

import re

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from .report.comparison import Comparison
from .report.findings import Findings


def register(client: MlflowClient, findings: Findings, comparison: Comparison) -> str | None:
    """Its URI by alias. Each study has an alias of its own, so another moves only if named."""
    if not comparison.recommended:
        return None
    entry, options = comparison.recommended.entry, comparison.options
    name = options.registered_model or _plain(f"segbench-{entry.tags['segbench.dataset']}")
    if findings.comparisons[1:]:  # They predict different things, and are no versions of one.
        name += f"-{len(comparison.ground.classes)}-classes"
        name += f"-{entry.tags['segbench.classes_digest'][:6]}"
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    uri = entry.tags["segbench.model_uri"]
    known = client.search_model_versions(f"name = '{name}'")
    version = next((each for each in known if each.source == uri), None)
    version = version or client.create_model_version(
        name, uri, model_id=uri.removeprefix("models:/"), tags={"combination": entry.name}
    )
    alias = options.alias or f"study-{findings.studies[0].info.run_id[:8]}"
    client.set_registered_model_alias(name, alias, version.version)
    return f"models:/{name}@{alias}"


def _plain(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)
