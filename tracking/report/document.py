"""What a report is made of, whatever it is written as. All text in it is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..statistics.noise import Interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = str | float | Interval | None


class Column(NamedTuple):
    title: str
    form: str = ""
    """How its numbers are written. Empty for a column of words."""
    shade: float = 0
    """The size of number that gets the deepest colour. 0 for none."""

    def parts(self, cell: Cell) -> tuple[str, str]:
        """The cell as text, and its interval if it has one."""
        if cell is None or isinstance(cell, str):
            return cell or "", ""
        if not isinstance(cell, Interval):
            return format(cell, self.form), ""
        ends = f"{max(-1, cell.low):{self.form}} to {min(1, cell.high):{self.form}}"
        return format(cell.value, self.form), ends if cell.is_bounded else ""


@dataclass(frozen=True)
class Table:
    file: str | None
    """Its files' name. Without one it is only on the page."""
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    marked: int | None = None
    """The row to stress."""


@dataclass(frozen=True)
class Chart:
    file: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Charts:
    """Side by side where there is room."""

    charts: Sequence[Chart]


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["plain", "answer", "caution", "code"] = "plain"


@dataclass(frozen=True)
class Gallery:
    title: str
    pictures: Sequence[tuple[str, bytes]]
    """Captions, with JPEG or PNG files."""


@dataclass(frozen=True)
class Key:
    colours: Sequence[tuple[str, Sequence[int]]]


@dataclass(frozen=True)
class Fold:
    """Detail that is only on the page, closed until it is asked for."""

    title: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = Table | Charts | Text | Gallery | Key | Fold


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Part:
    """The sections on one class scheme."""

    title: str = ""
    prefix: str = ""
    """Of its files' names."""
    sections: Sequence[Section] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Text]
    parts: Sequence[Part]
