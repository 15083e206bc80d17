"""Numbering a scatter plot's points, clear of the markers and of each other."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

# Lengths are in typographic points.
SIZE = 7
MARKER = 7
GAP = 1
SHARED_WITHIN = 9
ENOUGH_ROOM = 4
SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))


def number_points(ax: Axes, points: Sequence[tuple[int | str, float, float]]) -> None:
    """Points that lie close together share one label. Call this once the figure is laid out."""
    scale = 72 / ax.figure.dpi
    places = {n: tuple(ax.transData.transform((x, y)) * scale) for n, x, y in points}
    markers = {n: _box(x, y, MARKER, MARKER) for n, (x, y) in places.items()}
    shared: dict[int | str, list[int | str]] = {}
    for number, place in places.items():
        near = (first for first in shared if math.dist(places[first], place) < SHARED_WITHIN)
        shared.setdefault(next(near, number), []).append(number)
    labels: list[Bbox] = []
    for numbers in shared.values():
        text = ",".join(map(str, numbers))
        others = [box for number, box in markers.items() if number not in numbers]
        box = _beside(Bbox.union([markers[n] for n in numbers]), text, others + labels)
        labels.append(box)
        centre = ax.transData.inverted().transform(box.get_points().mean(axis=0) / scale)
        ax.text(centre[0], centre[1], text, ha="center", va="center", size=SIZE, in_layout=False)


def _box(x: float, y: float, width: float, height: float) -> Bbox:
    return Bbox.from_bounds(x - width / 2, y - height / 2, width, height)


def _beside(own: Bbox, text: str, obstacles: list[Bbox]) -> Bbox:
    """The first side with enough room, or else the one with the most."""
    width = SIZE * (0.64 * len(text) - 0.32 * text.count(","))
    x, y = own.get_points().mean(axis=0)
    across = (own.width + width) / 2 + GAP
    up = (own.height + SIZE) / 2 + GAP

    def room(box: Bbox) -> float:
        gaps = (max(o.x0 - box.x1, box.x0 - o.x1, o.y0 - box.y1, box.y0 - o.y1) for o in obstacles)
        return min([ENOUGH_ROOM, *gaps])

    return max((_box(x + i * across, y + j * up, width, SIZE) for i, j in SIDES), key=room)
