"""What the user set, in a file or on the command line, checked and put in order."""

import re
import tempfile
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import InputError, UnknownNameError
from ..preprocessing.text_files import read_yaml
from .options import AXES, BUDGETS, SETTINGS
from .plugins import is_own_setting

Options = TypeVar("Options", bound=BaseModel)
Settings = dict[str, Any]

_SHIPPED_STUDIES = Path(__file__).parent.parent / "studies"
_KNOWN = (*SETTINGS, "search", "cases")
_EVERY_BUDGET = BUDGETS | {"total_minutes"}
_PATHS = ("data", "classes", "weights", "out", "plugins")
_TIED_TO_THE_DATASET = ("data", "classes", "ignore", "official_val", "objective_classes")


def gather(config: Path | str | None, given: Mapping[str, Any]) -> Settings:
    """The settings of the file, overridden by those given directly."""
    direct = _tidy(given, "")
    from_file = _read_config(Path(config).expanduser()) if config else {}
    if "dataset" in direct and from_file.get("dataset", direct["dataset"]) != direct["dataset"]:
        from_file = _without(from_file, _TIED_TO_THE_DATASET)
    if "cases" in from_file:
        from_file["cases"] = [_without(case, direct) for case in from_file["cases"]]
    return layered(from_file, direct)


def layered(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. One that sets a budget replaces the other kinds of budget too."""
    merged: Settings = {}
    for layer in layers:
        if _EVERY_BUDGET & layer.keys():
            merged = _without(merged, _EVERY_BUDGET)
        merged |= layer
    return merged


def validated(kind: type[Options], settings: Mapping[str, Any], where: str = "") -> Options:
    try:
        return kind.model_validate(settings)
    except ValidationError as failure:
        error = failure.errors()[0]
    name = f"{where}{error['loc'][0] if error['loc'] else ''}".strip(" .")
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        raise UnknownNameError(name, str(error["input"]), choices)
    if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
        raise cause
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    raise InputError(f"{name}={error['input']} is not valid: {reason}.")


def is_axis(name: str) -> bool:
    return name in AXES or is_own_setting(name)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(
            f"The folder {path} cannot be written to ({error.strerror}). Choose another with `out`."
        ) from error


def _read_config(path: Path) -> Settings:
    shipped = {each.stem: each for each in _SHIPPED_STUDIES.glob("*.yaml")}
    if not path.is_file() and path.parent.name in ("", "studies") and path.stem in shipped:
        path = shipped[path.stem]
    content = read_yaml(path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold one `name: value` on each line.")
    settings = _tidy(content, f" in {path}")
    for name in _PATHS:
        if isinstance(settings.get(name), str):
            settings[name] = settings[name].replace("\\", "/")
        elif isinstance(settings.get(name), list):
            settings[name] = [str(each).replace("\\", "/") for each in settings[name]]
    return settings


def _tidy(settings: Mapping[Any, Any], where: str) -> Settings:
    """Without what is unset. `mlflow run` passes an empty text for each default of its own."""
    tidy = {}
    for key, value in settings.items():
        name = str(key).replace("-", "_")
        if name not in _KNOWN and not is_own_setting(name):
            raise UnknownNameError(f"setting{where}:" if where else "setting", name, _KNOWN)
        if name == "ray" and re.search(r"[@?]", str(value)):
            raise InputError("`ray` is logged, so it must hold no password. Use RAY_AUTH_TOKEN.")
        if value is not None and value != "":
            tidy[name] = _cases(value, where) if name == "cases" else value
    return tidy


def _cases(cases: Any, where: str) -> list[Settings]:
    if not (cases and isinstance(cases, list) and all(isinstance(case, dict) for case in cases)):
        raise InputError(f"`cases`{where} should be a list, as in [{{model: unet, depth: 2}}].")
    tidy = [_tidy(case, where) for case in cases]
    if barred := {name for case in tidy for name in case if not is_axis(name)}:
        raise InputError(f"`{min(barred)}` cannot differ between the `cases`{where}.")
    return tidy


def _without(settings: Mapping[str, Any], names: Container[str]) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}
