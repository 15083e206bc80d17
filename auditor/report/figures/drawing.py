"""The report's colours, and a plain SVG for the figures that have no axes to work out."""

import base64
import re
from collections.abc import Sequence
from xml.etree import ElementTree

from auditor.report.layout.blocks import Picture

# Three colours have a meaning. A shape, a dash or a word always repeats it, for greyscale.
HARM = "#C2410C"
REMEDY = "#0F766E"
INK = "#17304F"
PALE_HARM = "#FDEBDA"
PALE_REMEDY = "#D3F1E4"
GREY = "#5B6878"
PALE = "#D5DCE6"
FONT = "'Audit Sans', 'Audit Symbols', 'Source Sans Pro', Arial, sans-serif"
PAGE_WIDTH = 490  # typographic points, as all lengths here are

Point = tuple[float, float]


def svg_picture(svg: str, alt: str) -> Picture:
    return Picture("data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(), alt)


def without_controls(text: str) -> str:
    """Returns a text without the characters that XML forbids."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text)


class Drawing:
    """Shapes and texts, measured from the top left."""

    def __init__(self, width: float, height: float) -> None:
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg")
        self._root.attrib |= {"width": f"{width}pt", "height": f"{height}pt"}
        self._root.attrib |= {"viewBox": f"0 0 {width} {height}", "font-family": FONT}

    def _add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        written = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 2):g}"
            for name, value in attributes.items()
        }
        return ElementTree.SubElement(self._root, tag, written)

    def box(self, corner: Point, opposite: Point, fill: str) -> None:
        left, right = sorted((corner[0], opposite[0]))
        top, bottom = sorted((corner[1], opposite[1]))
        self._add("rect", x=left, y=top, width=right - left, height=bottom - top, fill=fill)

    def line(
        self, points: Sequence[Point], colour: str, width: float = 0.6, *, dashed: bool = False
    ) -> None:
        style = {"stroke": colour, "fill": "none"} | ({"stroke_dasharray": "3 2"} if dashed else {})
        self._add("path", d=_outline(points), stroke_width=width, **style)

    def polygon(self, points: Sequence[Point], fill: str) -> None:
        self._add("path", d=f"{_outline(points)}z", fill=fill)

    def circle(self, at: Point, radius: float, fill: str, edge: str = "none") -> None:
        self._add("circle", cx=at[0], cy=at[1], r=radius, fill=fill, stroke=edge, stroke_width=1.1)

    def dots(self, places: Sequence[Point], size: float, colour: str) -> None:
        """Adds many like dots as one shape, since typesetting takes its time by the shape."""
        if places:
            marks = "".join(f"M{x:g} {y:g}h0.01" for x, y in places)
            self._add("path", d=marks, stroke=colour, stroke_width=size, stroke_linecap="round")

    def text(
        self,
        at: Point,
        text: str,
        colour: str = GREY,
        anchor: str = "middle",
        *,
        size: float = 8,
        bold: bool = False,
    ) -> None:
        style = {"fill": colour, "text_anchor": anchor, "font_weight": "bold" if bold else "normal"}
        self._add("text", x=at[0], y=at[1], font_size=size, **style).text = without_controls(text)

    def picture(self, alt: str) -> Picture:
        return svg_picture(ElementTree.tostring(self._root, encoding="unicode"), alt)


def _outline(points: Sequence[Point]) -> str:
    return "M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in points)
