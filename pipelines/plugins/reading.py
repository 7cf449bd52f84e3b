"""The files that `plugins` names, read once and checked."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from ...errors import InputError
from ...models import MODELS
from ...preprocessing.steps import STEPS
from ...preprocessing.text_files import read_text
from ..hushing import hushed
from ..options import BUDGETS, TUNABLE, Recipe
from ..settings import validated
from . import Plugins
from .declarations import Declaration, NetworkDeclaration, StepDeclaration, Value
from .files import IS_RUNNING, PluginError, PluginFile
from .trust import trust

_TAKEN = dict.fromkeys([*STEPS, *MODELS, "all"], "segbench")
_BEHIND_KERAS = "tensorflow"

_installed = cache(packages_distributions)


def read_plugins(paths: Iterable[Path]) -> Plugins:
    """With their settings at their defaults. From now on, this user's models may run them."""
    if IS_RUNNING.get():  # Each worker would then start a study too, and so would its workers.
        raise InputError('starts a study. Put that under `if __name__ == "__main__":`.')
    files = {file.sha256: file for file in (_read(path.expanduser()) for path in paths)}
    taken, settings = dict(_TAKEN), dict[str, Value]()
    for file in files.values():
        for name, declared in file.declared(Declaration).items():
            _check(declared, file, taken.get(name))
            taken[name] = file.name
            settings |= {f"{name}.{key}": value for key, value in declared.settings().items()}
        trust(file)
    return Plugins(files=tuple(files.values()), settings=settings)


def _read(path: Path) -> PluginFile:
    if not path.is_file() or path.suffix != ".py":
        cause = "is not a .py file" if path.exists() else "does not exist"
        raise InputError(f"The plug-in {path.absolute()} {cause}. Set `plugins` to Python files.")
    file = PluginFile(name=path.name, text=read_text(path))
    try:
        tree = ast.parse(file.text)
    except SyntaxError as error:
        raise InputError(f"{file.at(error.lineno)} is not valid Python: {error.msg}.") from None
    packages = _packages(tree.body, file, path.parent)
    try:
        with hushed():
            steps, networks = file.declared(StepDeclaration), file.declared(NetworkDeclaration)
    except PluginError as error:
        raise InputError(str(error)) from error
    if not steps and not networks:
        raise InputError(
            f"{file.name} defines no step and no network. Put @segbench.step or @segbench.network "
            "above a function."
        )
    others = [node for node in tree.body if getattr(node, "name", None) not in networks]
    return PluginFile(
        name=file.name,
        text=file.text,
        steps=tuple(steps),
        networks=tuple(networks),
        step_packages=_packages(others, file, path.parent),
        network_packages=packages,
    )


def _check(declared: Declaration, file: PluginFile, holder: str | None) -> None:
    where, name = file.at(declared.line), declared.name
    if holder:
        raise InputError(f"{where}: {holder} already has the name `{name}`. Rename the function.")
    if isinstance(declared, StepDeclaration) and "_" in name:
        raise InputError(
            f"{where}: `_` joins the steps of a variant, so `{name}` cannot name one. Rename it, "
            f"as to `{name.replace('_', '')}`."
        )
    if isinstance(declared, NetworkDeclaration):
        for setting in declared.defaults.keys() - TUNABLE - BUDGETS:
            raise InputError(
                f"{where}: `{setting}` in `defaults` is no setting of a training. "
                "`segbench run --help` lists them."
            )
        validated(Recipe, declared.defaults, f"{where}: in `defaults`, ")


def _packages(nodes: list[ast.stmt], file: PluginFile, folder: Path) -> tuple[str, ...]:
    """What pip must install for this code. A module that pip does not know would not travel."""
    packages = set()
    for line, module in _imports(nodes):
        if module in sys.stdlib_module_names or module == "segbench":
            continue
        known = _installed().get(module, [])
        is_beside = (folder / f"{module}.py").exists() or (folder / module / "__init__.py").exists()
        if module.startswith(".") or is_beside or (not known and _is_found(module, folder)):
            raise InputError(
                f"{file.at(line)} imports `{module}`, which is no installed package, so it would "
                f"not travel with a model. Move that code into {file.name}, or install it with pip."
            )
        packages |= {*known, _BEHIND_KERAS} if module == "keras" else {*known}
    return tuple(sorted(packages))


def _is_found(module: str, folder: Path) -> bool:
    """One that is simply missing may be optional. If not, its import will say so."""
    return (folder / module).is_dir() or find_spec(module) is not None


def _imports(nodes: list[ast.stmt]) -> Iterator[tuple[int, str]]:
    for node in (each for top in nodes for each in ast.walk(top)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, each.name.partition(".")[0]) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.lineno, "." * node.level + (node.module or "").partition(".")[0]
