"""The routes that flow into one case, beside what each adds to the change in its value."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from auditor.report.figures.drawing import (
    GREY,
    HARM,
    INK,
    PAGE_WIDTH,
    PALE,
    PALE_HARM,
    REMEDY,
    Drawing,
    Point,
)
from auditor.report.layout.blocks import Picture
from auditor.report.text import words

MOST_ROUTES = 5
HEIGHT = 158
TOP = 20
FLOW = (74, 206)  # the centres of the furthest stops, and of the case
BARS = (374, 456)


@dataclass(frozen=True)
class Stop:
    """Somebody on a route. The link that leads on from them is `hidden`, or is not."""

    name: str
    hidden: bool = False
    is_adverse: bool = False
    link: str = ""


Route = tuple[Stop, ...]  # from the nearest to the furthest; empty for the case's own record


@dataclass(frozen=True)
class Arrival:
    """One case, its value before and after, and each route's part in the change.

    `written` gives a value, or with True a signed change, in words. `step` is the least that it
    shows. `rise` is 1 if a higher value is better, -1 if a lower, and 0 if that is not known.
    """

    name: str
    before: float
    after: float
    parts: dict[Route, float]
    written: Callable[[float, bool], str]
    ends: tuple[str, str]
    adds_up: bool = True
    cut: float | None = None
    step: float = 0
    rise: int = 1

    @property
    def shown(self) -> dict[Route, float]:
        return dict(sorted(self.parts.items(), key=lambda each: -abs(each[1]))[:MOST_ROUTES])

    @property
    def rows(self) -> list[tuple[str, float]]:
        """Each route's name and part, and then the rest. As rounded, they add up to the change."""

        def rounded(value: float) -> float:
            return round(value / self.step) * self.step if self.step else value

        rows = [(_told(route), rounded(part)) for route, part in self.shown.items()]
        rest = rounded(self.after) - rounded(self.before) - sum(part for _, part in rows)
        return [*rows, ("Everything else", rest)]


def _told(route: Route) -> str:
    if not route:
        return "Their own record counts differently"
    name = words.clipped(route[-1].name, 18)
    if any(stop.hidden for stop in route):
        return f"{name} no longer counts"
    return f"{name} counts differently"


def routes(case: Arrival, alt: str) -> Picture:
    """Draws the flow on the left and, if its parts add up to the change, their sum on the right."""
    drawing = Drawing(PAGE_WIDTH, HEIGHT)
    _flow(drawing, case.name, case.shown, (0, 0), (FLOW[1], HEIGHT))
    if case.adds_up:
        _sum(drawing, case)
        parts = (f"{name}: {case.written(part, True)}." for name, part in case.rows)
        alt = words.joined(alt, *parts)
    return drawing.picture(alt)


def networks(panels: list[tuple[str, str, dict[Route, float]]], alt: str) -> Picture:
    """Draws one or two flows, each with its title, the name of its case, and weighted routes."""
    height = TOP + 24 * max(3, *(len(parts) for *_, parts in panels))
    drawing = Drawing(PAGE_WIDTH, height + 24)
    for at, (title, name, parts) in enumerate(panels):
        drawing.text((250 * at, 9), title, INK, "start", size=8.5, bold=True)
        _flow(drawing, name, parts, (250 * at, 16), (FLOW[1] if panels[1:] else 440, height))
    return drawing.picture(alt)


def _places(weights: dict[Route, float], corner: Point, size: Point) -> dict[Route, Point]:
    """Gives each furthest stop a row, and puts the others level with those that feed them."""
    ends = [own for own in weights if not any(other[:-1] == own for other in weights if other)]
    ends.sort(key=lambda route: [stop.name for stop in route])
    pitch = (size[1] - TOP) / len(ends)
    hop = (size[0] - FLOW[0]) / max(1, *map(len, weights))
    places = {}
    for route in weights:
        rows = [at + 0.4 for at, end in enumerate(ends) if end[: len(route)] == route]
        places[route] = (
            corner[0] + size[0] - hop * len(route),
            corner[1] + TOP + pitch * sum(rows) / len(rows),
        )
    return places


def _flow(
    drawing: Drawing, case: str, parts: dict[Route, float], corner: Point, size: Point
) -> None:
    weights: dict[Route, float] = defaultdict(float)
    for route, part in [((), 0.0), *parts.items()]:
        for reach in range(len(route) + 1):
            weights[route[:reach]] += abs(part)
    places = _places(weights, corner, size)
    heaviest = max((weight for route, weight in weights.items() if route), default=0) or 1
    named = set()
    for route in filter(None, weights):
        stop, start, end = route[-1], places[route], places[route[:-1]]
        width = 0.8 + 2.6 * weights[route] / heaviest
        link = "" if (route[:-1], stop.link) in named else stop.link  # once for those that meet
        named.add((route[:-1], stop.link))
        _arrow(drawing, start, end, width, replace(stop, link=link), 7 if route[:-1] else 13)
        fill, edge = (PALE_HARM, HARM) if stop.is_adverse else ("white", GREY)
        drawing.circle(start, 6, fill, edge)
        name = words.clipped(stop.name, 18)
        feeders = sum(other[:-1] == route for other in weights)
        if feeders == 1 and not stop.link:
            drawing.text((start[0] + 5, start[1] - 9), name, anchor="end", size=7.5)
        elif feeders:
            aside = -11 if end[1] > start[1] else 16  # away from its own arrow
            drawing.text((start[0] - 3, start[1] + aside), name, anchor="start", size=7.5)
        else:
            drawing.text((start[0] - 9, start[1] + 2.5), name, anchor="end", size=7.5)
    for steps, across in {len(route): place[0] for route, place in places.items()}.items():
        if steps:
            drawing.text((across, corner[1] + 8), f"{words.count(steps, 'step')} away", size=7.5)
    across, down = places[()]
    drawing.circle((across, down), 11, INK)
    drawing.text((across - 2, down - 17), words.clipped(case, 16), INK, size=8.5, bold=True)


def _arrow(
    drawing: Drawing, start: Point, end: Point, width: float, stop: Stop, clearance: float
) -> None:
    distance = math.dist(start, end)
    along = [(b - a) / distance for a, b in zip(start, end, strict=True)]

    def at(back: float, aside: float = 0) -> Point:
        """So far back from the end, and so far to one side."""
        x, y = along
        return end[0] - back * x - aside * y, end[1] - back * y + aside * x

    colour = HARM if stop.hidden else GREY
    neck = clearance + 4 + width
    drawing.line([start, at(neck)], colour, width)
    drawing.polygon([at(clearance), at(neck, 2 + width / 1.5), at(neck, -2 - width / 1.5)], colour)
    x, y = at(distance / 2 + 5)
    if stop.hidden:
        drawing.circle((x, y), 5.5, "white")
        for way in (1, -1):
            drawing.line([(x - 3, y - 3 * way), (x + 3, y + 3 * way)], HARM, 1.5)
    drawing.text((x + 3, y - 7), words.clipped(words.column(stop.link), 18), size=6.5)


def _sum(drawing: Drawing, case: Arrival) -> None:
    rows = case.rows
    totals = list(itertools.accumulate((part for _, part in rows), initial=case.before))
    marks = [*totals, case.after, *([] if case.cut is None else [case.cut])]
    least, span = min(marks), (max(marks) - min(marks)) or 1
    pitch = min(19, (HEIGHT - TOP) / (len(rows) + 2))

    def across(value: float) -> float:
        return BARS[0] + (BARS[1] - BARS[0]) * (value - least) / span

    if case.cut is not None:
        bottom = TOP + pitch * (len(rows) + 1.5)
        drawing.line([(across(case.cut), 11), (across(case.cut), bottom)], PALE, 0.9, dashed=True)
        drawing.text((across(case.cut), 8), "cut-off", size=7.5)
    for row, (name, part) in enumerate(rows, 1):
        down = TOP + pitch * row
        start, end = across(totals[row - 1]), across(totals[row])
        colour = GREY if not case.rise * part else REMEDY if case.rise * part > 0 else HARM
        drawing.text((BARS[0] - 10, down + 3), name, INK, "end")
        fill = PALE if row == len(rows) else colour
        drawing.box((start, down - 4.5), (end + math.copysign(0.4, part), down + 4.5), fill)
        drawing.text((max(start, end) + 3, down + 3), case.written(part, True), colour, "start")
    for row, name, value in zip(
        (0, len(rows) + 1), case.ends, (case.before, case.after), strict=True
    ):
        down = TOP + pitch * row
        drawing.text((BARS[0] - 10, down + 3), name, INK, "end", bold=True)
        drawing.circle((across(value), down), 3.2, INK)
        written = case.written(value, False)
        drawing.text((across(value) + 6, down + 3), written, INK, "start", bold=True)
