"""Groups' values before and after some links are hidden, on either side of a cut-off."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.report.figures.drawing import (
    GREY,
    HARM,
    INK,
    PAGE_WIDTH,
    PALE,
    PALE_HARM,
    REMEDY,
    Drawing,
)
from auditor.report.layout.blocks import Picture
from auditor.report.text import words

ROW_HEIGHT = 132
PLOT_WIDTH = 210
PLOT_HEIGHT = 88
HEADROOM = 1.12  # above the tallest bar that there could be, for the labels


@dataclass(frozen=True)
class Panel:
    """One histogram's counts, today and after any change. `note` tells the wrong side."""

    title: str
    before: Sequence[int]
    after: Sequence[int]
    note: str = ""

    @classmethod
    def of(cls, title: str, flow: list[list[int]], note: str = "") -> "Panel":
        """From the counts of moves between buckets."""
        return cls(title, np.sum(flow, axis=1).tolist(), np.sum(flow, axis=0).tolist(), note)


@dataclass(frozen=True)
class Axis:
    """What runs from 0 to 1 across. `sides` names what lies below and above the `cut`."""

    name: str
    ends: tuple[str, str]
    cut: float | None = None
    cut_label: str = ""
    sides: tuple[str, str] = ("", "")
    below_is_wrong: bool = True


def histograms(panels: list[Panel], axis: Axis, after: str, alt: str) -> Picture:
    """Draws two panels to a row. Heights go by the square root, so that small shares show."""
    drawing = Drawing(PAGE_WIDTH, ROW_HEIGHT * -(-len(panels) // 2) + 12)
    for at, panel in enumerate(panels):
        _panel(drawing, panel, axis, left=24 + 250 * (at % 2), top=ROW_HEIGHT * (at // 2) + 16)
    base = ROW_HEIGHT * -(-len(panels) // 2) + 8
    if after:
        drawing.box((24, base - 7), (36, base), PALE)
        drawing.text((40, base), "before", GREY, "start", bold=True)
        drawing.line([(76, base - 3), (88, base - 3)], REMEDY, 1.4)
        drawing.text((93, base), after, REMEDY, "start", bold=True)
    return drawing.picture(alt)


def _panel(drawing: Drawing, panel: Panel, axis: Axis, left: float, top: float) -> None:
    right = left + PLOT_WIDTH
    bottom = top + PLOT_HEIGHT

    def height(share: float) -> float:
        return float(bottom - PLOT_HEIGHT * np.sqrt(share) / HEADROOM)

    drawing.text(
        (left - 24, top - 7), words.clipped(panel.title, 64), INK, "start", size=8.5, bold=True
    )
    cut = None if axis.cut is None else left + PLOT_WIDTH * axis.cut
    if cut is not None and axis.below_is_wrong:
        drawing.box((left, top), (cut, bottom), PALE_HARM)
    for share in (0.01, 0.1, 0.5):
        drawing.line([(left, height(share)), (right, height(share))], PALE, 0.4)
        drawing.text((left - 3, height(share) + 2.5), f"{share:.0%}", anchor="end", size=7)
    bars = list(itertools.pairwise(np.linspace(left, right, len(panel.before) + 1)))
    for (start, end), count in zip(bars, panel.before, strict=True):
        drawing.box(
            (start + 0.7, height(count / sum(panel.before))), (end - 0.7, bottom), "#BFC9D7"
        )
    tops = zip(bars, panel.after, strict=False)
    if outline := [(x, height(count / sum(panel.after))) for bar, count in tops for x in bar]:
        drawing.line([(left, bottom), *outline, (right, bottom)], REMEDY, 1.4)
    drawing.text((left, bottom + 10), axis.ends[0], anchor="start")
    drawing.text((right, bottom + 10), axis.ends[1], anchor="end")
    drawing.text((left + PLOT_WIDTH / 2, bottom + 20), axis.name)
    drawing.text((left + 4, top + 20), panel.note, HARM, "start", size=9, bold=True)
    if cut is not None:
        drawing.line([(cut, top), (cut, bottom + 2)], INK, 0.8, dashed=True)
        drawing.text((min(max(cut, left + 45), right - 45), bottom + 10), axis.cut_label, INK)
        drawing.text(
            (left + 4, top + 9), axis.sides[0], HARM if axis.below_is_wrong else GREY, "start"
        )
        drawing.text((min(cut + 4, right - 40), top + 9), axis.sides[1], anchor="start")
