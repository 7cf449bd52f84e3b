"""Lists, tables and settings files, as editors and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError
from .cache import atomic

_TOP_ROWS = 12


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    return text


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]


def read_rows(path: Path) -> list[list[str]]:
    """The rows of a CSV file that hold anything, with their cells trimmed."""
    text = re.sub(r"\Asep=.\n", "", read_text(path).lstrip())  # Excel's note of the delimiter.
    # Colours such as `0,128,0` hold commas whatever the delimiter is, so the others go first.
    top = [line for line in text.splitlines() if line.strip()][:_TOP_ROWS]
    delimiter = next(
        (each for each in ";\t" if 2 * sum(each in row for row in top) > len(top)), ","
    )
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table ({error}).") from error
    return [cells for row in rows if any(cells := [cell.strip() for cell in row])]


def from_header(rows: list[list[str]], is_header: Callable[[list[str]], bool]) -> list[list[str]]:
    """The rows from the header on, leaving out any title above it. Empty if there is no header."""
    return next((rows[at:] for at, row in enumerate(rows[:_TOP_ROWS]) if is_header(row)), [])


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(content, indent=2), encoding="utf-8")


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML would keep the last value in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line} is not valid YAML: {error.problem}. Indent with spaces, and put paths "
            "with backslashes in single quotes."
        ) from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}.") from error
