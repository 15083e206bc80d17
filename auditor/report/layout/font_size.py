"""Choosing the type size at which page 1 fits on one page. Lengths are in typographic points."""

import math
from dataclasses import dataclass

from auditor.report.layout.columns import length

PAGE_HEIGHTS = {"A4": 756, "Letter": 706}
WIDTH = 493
TITLE_WIDTH = 400
ANSWER_WIDTH = 392
FURNITURE = 105  # the rules, margins and single lines that every page 1 has
RAGGED = 1.04  # lines end short of the margin
BOLD = 1.08
NOTE = 8.3


@dataclass(frozen=True)
class Density:
    """One class of report.css: its font sizes, and an answer's line height and padding."""

    name: str
    title: float
    headline: float
    card: float
    text: float
    line: float
    padding: float


DENSITIES = (
    Density("roomy", title=18, headline=13.8, card=9.5, text=10.45, line=1.33, padding=11.4),
    Density("usual", title=18, headline=13.8, card=9.5, text=9.5, line=1.33, padding=7.2),
    Density("snug", title=15.2, headline=12.4, card=9, text=9, line=1.28, padding=6),
    Density("tight", title=13.3, headline=11.4, card=8.4, text=8.4, line=1.25, padding=5),
    Density("tightest", title=13.3, headline=11.4, card=7.6, text=7.2, line=1.18, padding=4),
)


@dataclass(frozen=True)
class Texts:
    """Page 1's texts by how they are set. Each answer is a list of paragraphs."""

    title: str
    headline: str
    notes: list[str]
    wide: list[str]
    card_lines: int
    answers: list[list[str]]
    has_logo: bool


def _lines(text: str, size: float, width: float) -> int:
    return math.ceil(RAGGED * length(text) * size / width)


def _height(texts: Texts, style: Density) -> float:
    title = _lines(texts.title, BOLD * style.title, TITLE_WIDTH) * style.title * 1.2
    height = FURNITURE + (max(title, 35) if texts.has_logo else title)
    height += _lines(texts.headline, BOLD * style.headline, WIDTH) * style.headline * 1.25
    height += sum(_lines(text, NOTE, WIDTH - 40) * NOTE * 1.4 + 1 for text in texts.notes)
    height += sum(
        _lines(text, style.text, WIDTH - 15) * style.text * 1.38 + 10 for text in texts.wide
    )
    height += (texts.card_lines + 2) * style.card * 1.38
    for paragraphs in texts.answers:
        lines = sum(_lines(text, style.text, ANSWER_WIDTH) for text in paragraphs)
        height += max(lines, 2) * style.text * style.line + style.padding
    return height


def density(texts: Texts, paper: str) -> str:
    """Returns the name of the largest style in which the texts fit."""
    fitting = (style for style in DENSITIES if _height(texts, style) <= PAGE_HEIGHTS[paper])
    return next(fitting, DENSITIES[-1]).name
