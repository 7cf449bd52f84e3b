"""Living under `mlflow run`, and saying how to call us again."""

import os
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from ..tracking.store import Store


def move_to_the_users_folder() -> None:
    """`mlflow run` starts us in the project, which may be a temporary clone. Paths that the user
    typed mean the folder that they typed them in, which is where the launcher still is."""
    if run_id := os.environ.get("MLFLOW_RUN_ID"):
        with suppress(psutil.Error, OSError):
            for ancestor in psutil.Process().parents():
                if ancestor.environ().get("MLFLOW_RUN_ID") != run_id:
                    if Path("MLproject").exists():
                        os.chdir(ancestor.cwd())
                    return


def command(program: str, store: Store) -> str:
    """How to type one of this environment's programs so that it finds the study's store."""
    script = Path(sys.executable).with_name(program)
    if not script.exists():
        typed = f"{shlex.quote(sys.executable)} -m {program}"
    elif script.is_relative_to(Path.cwd()):
        typed = shlex.quote(str(script.relative_to(Path.cwd())))
    else:
        typed = program if shutil.which(program) == str(script) else shlex.quote(str(script))
    # Only a file is named: any other kind of address may hold a password.
    if store.database and store.database != Path("mlflow.db").resolve():
        return f"MLFLOW_TRACKING_URI={shlex.quote(store.uri)} {typed}"
    return typed
