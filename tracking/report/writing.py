"""A report's files: one page that needs nothing else, and a folder of tables and figures."""

import base64
import hashlib
import warnings
from collections.abc import Iterator
from pathlib import Path

import jinja2
import matplotlib.style

from ..results import write_rows
from . import charts, formats, wording
from .archive import Archive
from .comparison import Comparison
from .document import Cell, Chart, Charts, Column, Document, Part, Section, Table, Text
from .findings import Findings
from .sections import SECTIONS

PAGE = "report.html"
FOLDER = "report"

_BLUE, _ORANGE = "0, 114, 178", "230, 159, 0"
_DEEPEST = 0.6  # Black text stays readable on it.
# MLflow shows the page in a sandbox, where a link cannot jump to a section by itself.
_SCRIPT = """for (const link of document.links) link.onclick = () => {
  document.getElementById(link.hash.slice(1)).scrollIntoView();
  return false;
};"""


def write_report(findings: Findings, archive: Archive, out: Path) -> None:
    folder = out / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.style.context(["default", charts.STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        document = Document(
            findings.title, list(opening(findings)), list(_parts(findings, archive))
        )
        for part in document.parts:
            _write_part(part, folder)
    write_rows(findings.rows(), folder / "comparison.csv")
    (folder / "report.md").write_text(formats.markdown_report(document), encoding="utf-8")
    (out / PAGE).write_text(_page(document, folder), encoding="utf-8")


def opening(findings: Findings) -> Iterator[Text]:
    for comparison in findings.comparisons:
        answer, why = wording.recommendation(comparison)
        scheme = f"For {_scheme(comparison)}: " if findings.comparisons[1:] else ""
        yield Text(scheme + answer, "answer")
        yield Text(why)
    for caution in findings.cautions():
        yield Text(caution, "caution")


def _scheme(comparison: Comparison) -> str:
    return f"classes={comparison.scheme}"


def _parts(findings: Findings, archive: Archive) -> Iterator[Part]:
    for number, comparison in enumerate(findings.comparisons, start=1):
        made = (Section(title, list(make(comparison, archive))) for title, make in SECTIONS.items())
        sections = [each for each in made if each.blocks]
        if findings.comparisons[1:]:
            yield Part(_scheme(comparison), f"scheme{number}_", sections)
        else:
            yield Part(sections=sections)


def _write_part(part: Part, folder: Path) -> None:
    for block in (block for section in part.sections for block in section.blocks):
        if isinstance(block, Table) and block.file:
            formats.write_table(block, folder / f"{part.prefix}{block.file}")
        for chart in block.charts if isinstance(block, Charts) else ():
            _save(chart, folder / f"{part.prefix}{chart.file}")


def _save(chart: Chart, stem: Path) -> None:
    chart.figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    chart.figure.set_layout_engine("none")  # Laying it out takes longer than drawing it.
    chart.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})


def _page(document: Document, folder: Path) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        document=document,
        kind=lambda block: type(block).__name__,
        embedded=_embedded,
        svg=lambda name: _embedded((folder / f"{name}.svg").read_bytes()),
        shade=_shade,
        script=_SCRIPT,
        script_hash=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
    )


def _embedded(file: bytes) -> str:
    kind = {b"<": "svg+xml", b"\x89": "png", b"\xff": "jpeg"}[file[:1]]
    return f"data:image/{kind};base64,{base64.b64encode(file).decode()}"


def _shade(column: Column, cell: Cell) -> str:
    """Blue above zero and orange below, deeper with size."""
    if not column.shade or not isinstance(cell, float):
        return ""
    depth = _DEEPEST * min(1, abs(cell) / column.shade)
    return f"rgba({_BLUE if cell > 0 else _ORANGE}, {depth:.2f})"
