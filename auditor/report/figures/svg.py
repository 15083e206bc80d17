"""Making matplotlib's SVG plain. WeasyPrint's time goes by elements, styles and clip paths."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from auditor.report.figures.drawing import FONT, without_controls

SVG = "{http://www.w3.org/2000/svg}"
HREF = "{http://www.w3.org/1999/xlink}href"
INVISIBLE = {"fill": "none"}  # with no stroke either, as the backgrounds are
DROPPED = ("id", "style", "clip-path", "font-family")
POINT = re.compile(r"(-?[\d.]+) (-?[\d.]+)")
GEOMETRY = ("d", "x", "y", "transform")


def simplified(svg: str) -> str:
    """Returns the same drawing as a flat list of paths and texts, with nothing clipped."""
    source = ElementTree.fromstring(without_controls(svg))
    shapes = {each.get("id"): each for each in source.iter(f"{SVG}path") if "id" in each.attrib}
    root = ElementTree.Element("svg", xmlns=SVG[1:-1])
    root.attrib |= {name: source.attrib[name] for name in ("width", "height", "viewBox")}
    root.attrib |= {"font-family": FONT, "stroke-linejoin": "round"}
    for element in _drawn(source):
        if element.tag == f"{SVG}use":
            shape = shapes[element.attrib[HREF][1:]]
            moved = _moved(
                shape.attrib["d"], float(element.get("x", 0)), float(element.get("y", 0))
            )
            _add_path(root, _plain(_style(shape) | _style(element) | {"d": moved}))
        elif element.tag == f"{SVG}path":
            _add_path(root, _plain(element.attrib | _style(element)))
        else:
            attributes = _plain(element.attrib | _style(element))
            ElementTree.SubElement(
                root, element.tag.removeprefix(SVG), attributes
            ).text = element.text
    return ElementTree.tostring(root, encoding="unicode")


def _drawn(group: ElementTree.Element) -> Iterator[ElementTree.Element]:
    for child in group:
        if child.tag == f"{SVG}g":
            yield from _drawn(child)
        elif child.tag != f"{SVG}defs" and child.get("d") != "" and _style(child) != INVISIBLE:
            yield child


def _style(element: ElementTree.Element) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+): ([^;]+)", element.get("style", "")))


def _moved(outline: str, x: float, y: float) -> str:
    """Returns a marker's outline at its place. matplotlib writes only absolute points."""
    return POINT.sub(lambda at: f"{float(at[1]) + x:.2f} {float(at[2]) + y:.2f}", outline)


def _plain(attributes: dict[str, str]) -> dict[str, str]:
    return {
        name: " ".join(re.sub(r"(\.\d\d)\d+\b", r"\1", value).split())
        if name in GEOMETRY
        else value
        for name, value in attributes.items()
        if name not in DROPPED and not value.startswith("rotate(-0 ")
    }


def _add_path(root: ElementTree.Element, attributes: dict[str, str]) -> None:
    """Adds a path, as a part of the last one if both are unfilled lines of one style."""
    last = root[-1].attrib if len(root) else {}
    if attributes.get("fill") == "none" and last | {"d": ""} == attributes | {"d": ""}:
        last["d"] += f" {attributes['d']}"
    else:
        ElementTree.SubElement(root, "path", attributes)
