"""Files that name classes: JSON, YAML, CSV and plain lists, in the forms that tools write."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..problems import Problems
from ..text_files import from_header, read_json, read_lines, read_rows, read_yaml
from .classes import ClassTable, Entry, means_no_class
from .codes import COLOUR, parse_code, rgb_of

_FILE_NAME = re.compile(
    r"_?(class(es)?|labels?|categories)([ _-]?(dict|names?|map|colou?rs?|list))?(_seg)?"
    r"\.(json|ya?ml|csv|txt)",
    re.IGNORECASE,
)
_LIST_KEYS = ("classes", "labels", "categories", "names")
_NAME_KEYS = ("name", "title", "class", "classname", "classnames", "label", "labelname")
_ID_KEYS = ("id", "value", "pixelvalue", "index", "classid", "labelid")
_COLOUR_KEYS = ("color", "colour", "rgb", "hex")
_CHANNEL_KEYS = (("r", "g", "b"), ("red", "green", "blue"))
_CODE = r"#[0-9a-fA-F]{6}|\d+[\s,]+\d+[\s,]+\d+|-?\d+"

Record = Mapping[str, Any]


def find_class_table(root: Path, names: Iterable[str], problems: Problems) -> ClassTable | None:
    """The class file nearest to the top of a folder, if it has one."""
    found = [name for name in names if _FILE_NAME.fullmatch(name.rpartition("/")[2])]
    if not found:
        return None
    path = root / min(found, key=lambda name: name.count("/"))
    try:
        return ClassTable(read_class_file(path).entries, str(path), binding=False)
    except InputError as error:
        problems.warn("class file", f"{error} It is not used.")
        return None


def read_class_file(path: Path) -> ClassTable:
    read, to_records = _FORMS.get(path.suffix.lower(), (read_lines, _from_lines))
    content = read(path)
    try:
        return ClassTable(_entries(to_records(content)), str(path))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a class file: {error}. Give each class a name, and a value or a "
            'colour, as in {"road": 1} or {"road": "#6EC1E4"}.'
        ) from error


def _from_structure(content: Any) -> list[Record]:
    if isinstance(content, dict):
        inner = next((content[key] for key in _LIST_KEYS if key in content), None)
        if isinstance(inner, list | dict):
            return _from_structure(inner)
        return [_from_pair(key, value) for key, value in content.items()]
    items = content if isinstance(content, list) else []
    return [item if isinstance(item, dict) else {"name": item} for item in items]


def _from_pair(key: Any, value: Any) -> Record:
    """`name: code` or `code: name`."""
    if isinstance(value, dict):
        return {"name" if parse_code(str(key)) is None else _kind(key): key} | value
    if parse_code(str(value)) is None and parse_code(str(key)) is not None:
        key, value = value, key
    return {"name": key, _kind(value): value}


def _kind(code: Any) -> str:
    return "id" if re.fullmatch(r"-?\d+(\.0+)?", str(code).strip()) else "colour"


def _from_rows(rows: list[list[str]]) -> list[Record]:
    widest = max((len(list(filter(None, row))) for row in rows), default=0)

    def is_header(row: list[str]) -> bool:
        titles = [_plain(cell) for cell in row if cell]
        return len(titles) >= min(2, widest) and any(title in _NAME_KEYS for title in titles)

    if table := from_header(rows, is_header):
        return [dict(zip(table[0], row, strict=False)) for row in table[1:]]
    return _from_lines([",".join(filter(None, row)) for row in rows])


def _from_lines(lines: list[str]) -> list[Record]:
    """A name on each line, perhaps with its value or colour before or after it."""
    lines = [line for line in lines if not re.match(r"#(?![0-9a-fA-F]{6}\b)", line)]
    for form in (
        rf"(?P<code>{_CODE})[\s,:=]+(?P<name>.+)",
        rf"(?P<name>.+?)[\s,:=]+(?P<code>{_CODE})(:.*)?",
    ):
        matches = [match for line in lines if (match := re.fullmatch(form, line))]
        # In `Grade 3`, `Grade 4` the number is part of the name.
        if len(matches) == len(lines) and len({each["name"] for each in matches}) > 1:
            return [{"name": each["name"], _kind(each["code"]): each["code"]} for each in matches]
        if 1 < len(matches) < len(lines) and all(re.search("[,:=#]", each[0]) for each in matches):
            odd = next(line for line in lines if not re.fullmatch(form, line))
            raise ValueError(f"the line '{odd}' is unlike the others")
    return [{"name": line} for line in lines]


_FORMS: dict[str, tuple[Callable[[Path], Any], Callable[[Any], list[Record]]]] = {
    ".json": (read_json, _from_structure),
    **dict.fromkeys((".yaml", ".yml"), (read_yaml, _from_structure)),
    **dict.fromkeys((".csv", ".tsv"), (read_rows, _from_rows)),
}


def _plain(key: Any) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())


def _entries(records: list[Record]) -> tuple[Entry, ...]:
    if not records:
        raise ValueError("it lists no classes")
    # LabelMe's lists open with a line that stands for -1.
    first_id = -1 if records[0].get("name") == "__ignore__" else 0
    entries = tuple(_entry(record, at) for at, record in enumerate(records, start=first_id))
    names: dict[int, str] = {}
    for entry in entries:
        if names.setdefault(entry.codes[0], entry.name) != entry.name:
            raise ValueError(f"'{names[entry.codes[0]]}' and '{entry.name}' have the same value")
    return entries


def _entry(record: Record, position: int) -> Entry:
    fields = {_plain(key): value for key, value in record.items() if value != ""}
    name = next((fields[key] for key in _NAME_KEYS if key in fields), None)
    if name is None or isinstance(name, dict | list):
        raise ValueError(f"entry {position + 1} has no name")
    for channels in _CHANNEL_KEYS:
        if all(key in fields for key in channels):
            fields["colour"] = [int(float(fields[key])) for key in channels]
    if not fields.keys() & {*_ID_KEYS, *_COLOUR_KEYS}:
        # A value under any other title must not give way to the entry's position.
        values = [each for each in fields.values() if parse_code(str(each)) is not None]
        if len(values) > 1:
            raise ValueError(f"'{name}' has several numbers, and none of them is called id")
        fields |= {_kind(each): each for each in values}

    def code(keys: tuple[str, ...]) -> int | None:
        key = next((key for key in keys if key in fields), None)
        if key is None:
            return None
        text = str(fields[key])
        if keys is _COLOUR_KEYS and re.fullmatch(r"[0-9a-fA-F]{6}", text):
            text = f"#{text}"
        parsed = parse_code(text)
        if parsed is None or (keys is _ID_KEYS and parsed >= COLOUR):
            raise ValueError(f"'{name}' has the {key} {fields[key]}")
        return parsed

    class_id, colour = code(_ID_KEYS), code(_COLOUR_KEYS)
    own_code = next(each for each in (class_id, colour, position) if each is not None)
    return Entry(
        str(name).strip(),
        (own_code,),
        ignored=means_no_class(str(name))
        or str(fields.get("ignore")).lower() in ("true", "yes", "1"),
        id=own_code if colour is None else class_id,
        colour=None if colour is None else rgb_of(colour),
    )
