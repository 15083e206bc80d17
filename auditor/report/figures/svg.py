"""Making matplotlib's SVG plain. WeasyPrint's time goes by elements, styles and clip paths."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
HREF = "{http://www.w3.org/1999/xlink}href"
FONT = "'Liberation Sans', Arial, Helvetica, sans-serif"
GEOMETRY = ("d", "x", "y", "transform")


def simplified(svg: str) -> str:
    """Returns the same drawing as a flat list of paths and texts, with nothing clipped."""
    source = ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", svg))
    shapes = {each.get("id"): each for each in source.iter(f"{SVG}path") if "id" in each.attrib}
    root = ElementTree.Element("svg", xmlns=SVG[1:-1])
    root.attrib |= {name: source.attrib[name] for name in ("width", "height", "viewBox")}
    root.attrib |= {"font-family": FONT, "stroke-linejoin": "round"}
    for element in _drawn(source):
        if element.tag == f"{SVG}use":
            shape = shapes[element.attrib[HREF][1:]]
            place = f"translate({element.get('x', 0)} {element.get('y', 0)})"
            marker = shape.attrib | _style(shape) | _style(element) | {"transform": place}
            _add(root, "path", marker)
        else:
            added = _add(root, element.tag.removeprefix(SVG), element.attrib | _style(element))
            added.text = element.text
    return ElementTree.tostring(root, encoding="unicode")


def _drawn(group: ElementTree.Element) -> Iterator[ElementTree.Element]:
    for child in group:
        if child.tag == f"{SVG}g":
            yield from _drawn(child)
        elif child.tag != f"{SVG}defs" and child.get("d") != "":
            yield child


def _style(element: ElementTree.Element) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+): ([^;]+)", element.get("style", "")))


def _add(root: ElementTree.Element, tag: str, attributes: dict[str, str]) -> ElementTree.Element:
    element = ElementTree.SubElement(root, tag)
    for name, value in attributes.items():
        if name in ("id", "style", "clip-path", "font-family") or value.startswith("rotate(-0 "):
            continue
        if name in GEOMETRY:
            value = " ".join(re.sub(r"(\.\d\d)\d+\b", r"\1", value).split())
        element.set(name, value)
    return element
