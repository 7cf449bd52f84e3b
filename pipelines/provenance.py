"""Which code a result came from."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from .. import __path__ as package_path
from .. import __version__
from ..preprocessing.cache import digest

_PACKAGE = Path(package_path[0])
_ROOT = Path(__file__).parent.parent
"""The folder that holds the four packages: `_PACKAGE` in a wheel, and its parent in a checkout."""
_NOT_FOR_A_PREDICTOR = "tracking/", "pipelines/", "preprocessing/datasets/"
_FOR_A_PREDICTOR = tuple(
    f"pipelines/{name}"
    for name in ("__init__.py", "predictor.py", "deployment.py", "inference/", "plugins/")
)


def _sources() -> dict[str, Path]:
    """Each source file, by its path as a wheel would have it."""
    files = {path.name: path for path in _PACKAGE.glob("*.py")}
    for name in ("preprocessing", "models", "tracking", "pipelines"):
        files |= {path.relative_to(_ROOT).as_posix(): path for path in (_ROOT / name).rglob("*.py")}
    return dict(sorted(files.items()))


@cache
def _contents() -> dict[str, bytes]:
    """Read once, so that an edit during a study does not reach its models."""
    return {name: path.read_bytes() for name, path in _sources().items()}


def code_digest() -> str:
    return digest(_contents())


def copy_code(parent: Path) -> Path:
    """What a predictor needs of segbench, as a package with its hash in its name."""
    package = parent / f"segbench_{code_digest()[:16]}"
    for name, content in _contents().items():
        if name.startswith(_FOR_A_PREDICTOR) or not name.startswith(_NOT_FOR_A_PREDICTOR):
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_bytes(content)
    return package


def code_tags() -> dict[str, str]:
    tags = {"segbench.version": __version__, "segbench.code": code_digest()}
    if (_ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(_ROOT), "rev-parse", "--verify", "--quiet", "HEAD"]
        if commit := subprocess.run(command, capture_output=True, text=True).stdout.strip():
            tags["mlflow.source.git.commit"] = commit
    return tags
