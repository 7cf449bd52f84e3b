"""All that some studies found: one comparison for each class scheme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ...errors import InputError
from ...preprocessing.problems import listed
from ..options import ReportOptions
from . import wording
from .archive import Archive, Record
from .comparison import Comparison
from .entries import by_scheme, read_entries
from .timings import take_timings

_MOST_LEFT_OUT_NAMED = 6


@dataclass(frozen=True)
class Question:
    studies: Sequence[str]
    options: ReportOptions
    settings: Mapping[str, bool]
    """Those that can be an axis, and whether each can be tuned."""
    timings: Path | None = None


@dataclass(frozen=True)
class Findings:
    studies: list[Record]
    comparisons: list[Comparison]
    left_out: list[tuple[str, str]]
    """The combinations that have no result, and why."""

    @classmethod
    def read(cls, archive: Archive, question: Question) -> Self:
        studies = archive.studies(question.studies)
        entries, left_out = read_entries(archive, studies)
        if not entries:
            raise InputError("No combination of that study has finished. Run it again.")
        schemes = by_scheme(entries, question.settings)
        if question.timings:
            take_timings(question.timings, entries)
        return cls(
            studies, [Comparison(archive, own, question.options) for own in schemes], left_out
        )

    @property
    def title(self) -> str:
        return listed(dict.fromkeys(study.info.run_name for study in self.studies), 3)

    def rows(self) -> list[dict[str, Any]]:
        return [row for comparison in self.comparisons for row in comparison.rows()]

    def cautions(self) -> list[str]:
        found = [caution for each in self.comparisons for caution in wording.cautions(each)]
        named = self.left_out[:_MOST_LEFT_OUT_NAMED]
        found += [f"Left out: {name} {why}" for name, why in named]
        if more := len(self.left_out) - len(named):
            found.append(f"{more} more are left out.")
        return list(dict.fromkeys(found))
