"""How a study was made: its machine, its libraries, and the command that repeats it."""

import json
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import psutil
import yaml

from ..preprocessing.parallel import usable_cores

_LIBRARIES = "tensorflow keras numpy numba scikit-image optuna mlflow".split()
_NOT_REPEATED = "out", "alias"
_LONGEST_TAG = 8000


def method_tags(settings: Mapping[str, Any]) -> dict[str, str]:
    """What a report needs to say how a study was made."""
    installed = [each for name in _LIBRARIES for each in distributions(name=name)]
    versions = [f"{each.name} {each.version}" for each in installed]
    command = _command(settings)
    return {
        "segbench.machine": machine(),
        "segbench.libraries": ", ".join([f"Python {platform.python_version()}", *versions]),
        "segbench.command": command if len(command) < _LONGEST_TAG else "",
    }


def machine() -> str:
    """Its hardware, and not its name: a container has a new one each time."""
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text() if about.exists() else "")
    parts = [
        named[1] if named else platform.processor() or platform.machine(),
        f"{usable_cores()} cores",
        f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        platform.system(),
        *gpus().values(),
    ]
    return ", ".join(parts)


def gpus() -> dict[str, str]:
    """The names of NVIDIA's, by their UUIDs. Asking TensorFlow would take seconds."""
    if not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=uuid,name", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True).stdout
    return dict(re.findall(r"^(GPU-\S+), (.+)$", listing, re.MULTILINE))


def _command(settings: Mapping[str, Any]) -> str:
    plain = json.loads(json.dumps(settings, default=str))
    nested = {name: plain.pop(name) for name in ("search", "cases") if name in plain}
    words = ["segbench", "run", *(["--config", "more.yaml"] if nested else [])]
    for name, value in plain.items():
        if name not in _NOT_REPEATED:
            values = value if isinstance(value, list) else [value]
            words += [f"--{name.replace('_', '-')}", ",".join(map(str, values))]
    lines = ["more.yaml holds:", *yaml.safe_dump(nested, sort_keys=False).splitlines()]
    comment = "".join(f"# {line}\n" for line in lines) if nested else ""
    # An address may hold a password before its host.
    return re.sub(r"://[^/\s]*@", "://", comment + shlex.join(words))
