"""The one place where an optional package is imported."""

import json
import shlex
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from .errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """The module, or an `InputError` with the command that installs it."""
    require_installed(module, extra)
    return import_module(module)


def require_installed(module: str, extra: str) -> None:
    """The same check, without the seconds that an import may take."""
    package = module.partition(".")[0]
    if find_spec(package) is None:
        command = f"pip install {shlex.quote(_requirement(extra))}"
        raise InputError(f"This needs {package}, which is not installed. Run: {command}")


def _requirement(extra: str) -> str:
    """It names where this copy came from. On PyPI, `segbench` could be anyone's."""
    checkout = Path(__file__).parent.parent
    if (checkout / "MLproject").is_file():
        return f"{checkout}[{extra}]"
    for installed in distributions(name="segbench"):
        if origin := json.loads(installed.read_text("direct_url.json") or "{}"):
            vcs = origin.get("vcs_info")
            url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
            return f"segbench[{extra}] @ {url}"
    return f"PATH_TO_SEGBENCH[{extra}]"
