"""A figure is made plain without changing what it shows."""

import re

import pytest

from auditor.report.figures.canvas import Margins, picture
from tests.report.builders import svg_of

pytestmark = pytest.mark.draws


def drawn(draw):
    """A picture whose axes are its whole area, with one unit to the point."""

    def whole(figure):
        ax = figure.subplots()
        ax.set(xlim=(0, 489.6), ylim=(72, 0))
        ax.set_axis_off()
        draw(ax)

    return svg_of(picture(1, Margins(0, 0, 0, 0), "", whole))


def test_a_marker_is_drawn_at_its_point():
    svg = drawn(lambda ax: ax.plot([100], [30], ls="", marker="s", ms=10))
    corners = set(re.findall(r"[ML] ([\d.]+) ([\d.]+)", svg))
    assert corners == {(x, y) for x in ("95.00", "105.00") for y in ("25.00", "35.00")}
    assert not re.search("<(g|use|defs|style)|clip-path", svg)


def test_only_lines_of_one_style_are_joined():
    def draw(ax):
        for height, colour in ((10, "#111111"), (20, "#111111"), (30, "#222222")):
            ax.plot([0, 50], [height, height], color=colour)

    outlines = re.findall(r' d="([^"]*)"', drawn(draw))
    assert outlines == ["M 0 10 L 50 10 M 0 20 L 50 20", "M 0 30 L 50 30"]


def test_text_stays_text():
    assert ">&lt;b&gt; $x$ 1.23456</text>" in drawn(lambda ax: ax.text(9, 9, "<b> $x$ 1.23456"))
