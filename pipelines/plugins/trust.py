"""Which plug-ins a stored model may run: those that this user has named in a study before."""

import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from ...errors import InputError
from .files import PluginFile

TRUST_VARIABLE = "SEGBENCH_TRUST_PLUGINS"


def trust(file: PluginFile) -> None:
    _mark(file).parent.mkdir(parents=True, exist_ok=True)
    _mark(file).touch()


def require_trust(files: Iterable[PluginFile]) -> None:
    unknown = [file.name for file in files if not _mark(file).exists()]
    if unknown and os.environ.get(TRUST_VARIABLE, "").lower() not in ("1", "true", "yes"):
        raise InputError(
            f"This model runs the Python code of {', '.join(unknown)}, which no study of yours on "
            "this machine has run. The code is in the model's folder `plugins`. If you trust it, "
            f"set {TRUST_VARIABLE}=true."
        )


def _mark(file: PluginFile) -> Path:
    return platformdirs.user_data_path("segbench") / "trusted" / file.sha256
