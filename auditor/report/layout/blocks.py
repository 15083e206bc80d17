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
    """A text in the colour of a verdict, if any, which it also says. `aside` follows it, small."""

    text: str
    status: str
    aside: str = ""

    def __str__(self) -> str:
        return words.joined(self.text, self.aside)


@dataclass(frozen=True)
class Picture:
    """An SVG as a data address, with its alternative text."""

    source: str
    alt: str

    def __str__(self) -> str:
        return self.alt


Cell = str | Marked | Picture | Finding | Rate  # a finding is printed as its verdict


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
class Figure:
    """A picture with its caption."""

    picture: Picture
    caption: str


@dataclass(frozen=True)
class Tile:
    """One group's figure on page 1: a large `number`, the words that follow it, and its picture."""

    name: str
    number: str
    unit: str
    tone: str
    picture: Picture


@dataclass(frozen=True)
class Chart:
    """The harm, as a few tiles."""

    title: str
    tiles: list[Tile]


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


def capped(notes: Sequence[str], most: int = 12) -> list[str]:
    """Returns the first notes, and a count of any more."""
    shown = [words.clipped(note, 500) for note in notes[:most]]
    return [*shown, *filter(None, [more(len(notes), most, "notes")])]


def more(total: int, shown: int, things: str) -> str:
    """Returns the note under a capped table, or nothing if it is whole."""
    if total <= shown:
        return ""
    return f"{shown:,} of {total:,} {things} are shown, and results.json has them all."
