"""What a section hands to its template: tables, figures, and the section itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic

from auditor.report.text import words
from auditor.results.audit import AnyAudit
from auditor.results.findings import Finding, Rate

ROWS_KEPT_TOGETHER = 7


@dataclass(frozen=True)
class Marked:
    """A cell's text in the colour of a verdict. The text says the same without the colour."""

    text: str
    status: str


Cell = str | Marked | Finding | Rate  # a finding is printed as its verdict


@dataclass(frozen=True)
class Row:
    """`style` is `chosen` for a row in bold, `first` for one under a rule, or empty."""

    cells: Sequence[Cell]
    style: str = ""


@dataclass(frozen=True)
class ReportTable:
    """The first `text` columns hold words, and the rest numbers. With no rows it is not printed."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Row]
    text: int = 1
    note: str = ""

    @property
    def long(self) -> bool:
        return len(self.rows) > ROWS_KEPT_TOGETHER


@dataclass(frozen=True)
class Picture:
    """An SVG as a data address, with its alternative text."""

    source: str
    alt: str


@dataclass(frozen=True)
class Figure:
    """A picture with its caption."""

    picture: Picture
    caption: str


@dataclass(frozen=True)
class Bar:
    """One group's figure. `width` is in percent."""

    name: str
    width: str
    value: str


@dataclass(frozen=True)
class Chart:
    """Page 1's bars, which need no drawing library."""

    title: str
    bars: list[Bar]

    @classmethod
    def of(cls, title: str, values: dict[str, tuple[float, str]]) -> "Chart":
        """From each group's name to its figure, as a number and in words. The harmed is first."""
        longest = max(abs(number) for number, _ in values.values()) or 1
        bars = [
            Bar(words.capital(words.clipped(name, 34)), f"{100 * abs(number) / longest:.1f}", text)
            for name, (number, text) in values.items()
        ]
        return cls(title, bars)


@dataclass(frozen=True)
class Section(Generic[AnyAudit]):
    """One section's content. `template` lays it out."""

    id: ClassVar[str]

    results: AnyAudit

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def template(self) -> str:
        return f"{self.id}.html"

    @property
    def applies(self) -> bool:
        """Whether there is more to print than the lead."""
        return True

    @property
    def lead(self) -> str:
        """What the section found, or why it is empty."""
        raise NotImplementedError


def more(total: int, shown: int, things: str) -> str:
    """Returns the note under a capped table, or nothing if it is whole."""
    if total <= shown:
        return ""
    return f"{shown:,} of {total:,} {things} are shown, and results.json has them all."
