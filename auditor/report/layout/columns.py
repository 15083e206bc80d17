"""Column widths for print, from the length of the text.

WeasyPrint would find them by typesetting every cell twice more, and could run off the page.
"""

from dataclasses import dataclass

from auditor.report.layout.blocks import Cell, Marked, ReportTable
from auditor.report.text import words
from auditor.results.findings import Finding, Rate

# Lengths are in ems of a table's font.
PAGE = 59.0
PADDING = 1.0
BOLD = 1.08
SHORT_TEXT = 8.0  # a cell up to this long is not broken
LONGEST_WORD = 14.0
GLYPHS = {
    **dict.fromkeys(" .,:;/’ijlftI", 0.28),
    **dict.fromkeys("r()-“”", 0.35),
    **dict.fromkeys("%mwMW…", 0.9),
}


@dataclass(frozen=True)
class PrintedColumn:
    """A heading, with its column's width in percent."""

    heading: str
    width: float

    def __str__(self) -> str:
        return self.heading


def length(text: str) -> float:
    """Returns about how wide a text is in Arial, in ems."""
    return sum(GLYPHS.get(c) or (1.0 if c > "⺀" else 0.72 if c.isupper() else 0.56) for c in text)


def _longest_word(text: str) -> float:
    return min(max(map(length, text.split(" ")), default=0), LONGEST_WORD)


def _room(cell: Cell, *, is_text: bool) -> tuple[float, float]:
    """Returns the least room that a cell can have, and the room that keeps it on one line."""
    if isinstance(cell, Finding):
        whole = BOLD * length(words.VERDICTS[cell.verdict])
        return whole, whole
    if isinstance(cell, Rate):
        share = length(words.percent(cell.value))
        counts = 0.87 * length(f" {cell.count:,}/{cell.total:,}")
        return max(share, counts), share + counts
    text = cell.text if isinstance(cell, Marked) else cell
    weight = BOLD if isinstance(cell, Marked) else 1
    whole = weight * length(text)
    unbroken = whole <= (SHORT_TEXT if is_text else LONGEST_WORD)
    if unbroken:
        return whole, whole
    narrow = weight * _longest_word(text)
    return narrow, whole if is_text else narrow  # a long figure leaves the room to the words


def columns(table: ReportTable, page: float = PAGE) -> list[PrintedColumn]:
    """Gives each column its least room, and shares the rest by how much more each could use.

    `page` is the width that there is, which is less in a larger font.
    """
    least = [BOLD * _longest_word(heading) + PADDING for heading in table.headings]
    most = least.copy()
    for row in table.rows:
        weight = BOLD if row.style == "chosen" else 1
        for at, cell in enumerate(row.cells):
            narrow, wide = _room(cell, is_text=at < table.text)
            least[at] = max(least[at], weight * narrow + PADDING)
            most[at] = max(most[at], weight * wide + PADDING)
    widths = least
    unbroken = [BOLD * length(heading) + PADDING for heading in table.headings]
    for wanted in (most, list(map(max, most, unbroken))):
        lacking = sum(wanted) - sum(widths)
        granted = min(max(page - sum(widths), 0) / lacking, 1) if lacking else 0
        widths = [has + granted * (want - has) for has, want in zip(widths, wanted, strict=True)]
    spare = max(page - sum(widths), 0) / len(widths)
    widths = [width + spare for width in widths]
    shares = [round(100 * width / sum(widths), 1) for width in widths]
    return [PrintedColumn(*each) for each in zip(table.headings, shares, strict=True)]
