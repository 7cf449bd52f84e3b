"""Tables as CSV, LaTeX and Markdown, in which every name stays text."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..results import write_csv
from ..statistics.noise import Interval
from .document import Cell, Charts, Column, Document, Part, Table, Text

_LATEX = {
    **{mark: rf"\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # After \\, they would be taken for its arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def write_table(table: Table, stem: Path) -> None:
    has_ends = [
        any(isinstance(cell, Interval) for cell in own) for own in zip(*table.rows, strict=True)
    ]
    titles = [
        title + end
        for (title, *_), wide in zip(table.columns, has_ends, strict=True)
        for end in (("", " low", " high") if wide else ("",))
    ]
    rows = [
        [value for pair in zip(row, has_ends, strict=True) for value in _values(*pair)]
        for row in table.rows
    ]
    write_csv([titles, *rows], stem.with_suffix(".csv"))
    stem.with_suffix(".tex").write_text(latex_table(table), encoding="utf-8")


def latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def markdown(text: str) -> str:
    # An underscore inside a word stresses nothing, and variants' names are full of them.
    marks = r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\w):(?=//)"
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()))


def latex_table(table: Table) -> str:
    """A tabular for booktabs, to \\input into a table of one's own."""

    def written(column: Column, cell: Cell) -> str:
        value, ends = column.parts(cell)
        if isinstance(cell, str):
            return latex(value)
        text = latex(f"{value} ({ends})" if ends else value)
        return re.sub(r"(?<!e)[-+]", r"$\g<0>$", text)

    head, *body = (" & ".join(row) + r" \\" for row in _grid(table, latex, written))
    layout = "".join("r" if column.form else "l" for column in table.columns)
    lines = [f"% {latex(table.caption)}", rf"\begin{{tabular}}{{{layout}}}", r"\toprule", head]
    return "\n".join([*lines, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def markdown_table(table: Table) -> str:
    def written(column: Column, cell: Cell) -> str:
        value, ends = column.parts(cell)
        return markdown(value) if isinstance(cell, str) else f"{value} ({ends})" if ends else value

    head, *body = _grid(table, markdown, written)
    rule = ["--:" if column.form else "---" for column in table.columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))


def markdown_text(block: Text) -> str:
    if block.style == "code":
        return "\n".join(f"    {line}" for line in block.text.splitlines())
    return {"answer": "**{}**", "caution": "> {}"}.get(block.style, "{}").format(
        markdown(block.text)
    )


def markdown_report(document: Document) -> str:
    """The page without its pictures. It links to the figures beside it."""
    paragraphs = [f"# {markdown(document.title)}", *map(markdown_text, document.opening)]
    for part in document.parts:
        paragraphs += _markdown_part(part)
    return "\n\n".join(paragraphs) + "\n"


def _markdown_part(part: Part) -> Iterator[str]:
    if part.title:
        yield f"## {markdown(part.title)}"
    for section in part.sections:
        if not any(isinstance(block, Table | Charts) for block in section.blocks):
            continue
        yield f"{'###' if part.title else '##'} {section.title}"
        for block in section.blocks:
            if isinstance(block, Text):
                yield markdown_text(block)
            elif isinstance(block, Table):
                yield from (markdown(block.caption), markdown_table(block))
            elif isinstance(block, Charts):
                for chart in block.charts:
                    yield f"![{chart.file}]({part.prefix}{chart.file}.svg)"
                    yield markdown(chart.caption)


def _grid(
    table: Table, title: Callable[[str], str], written: Callable[[Column, Cell], str]
) -> Iterator[list[str]]:
    yield [title(column.title) for column in table.columns]
    for row in table.rows:
        yield [written(*pair) for pair in zip(table.columns, row, strict=True)]


def _values(cell: Cell, with_ends: bool) -> list[object]:
    if isinstance(cell, Interval):
        return [cell.value, *((cell.low, cell.high) if cell.is_bounded else (None, None))]
    return [cell, None, None] if with_ends else [cell]
