"""The small pictures that stand beside a number."""

from auditor.report.figures.drawing import (
    GREY,
    HARM,
    INK,
    PALE,
    PALE_HARM,
    PALE_REMEDY,
    REMEDY,
    Drawing,
)
from auditor.report.layout.blocks import Picture, Tile
from auditor.report.text import words

COLOURS = {"harm": HARM, "remedy": REMEDY, "neutral": INK}
PITCH = 7.5


def share_tile(name: str, share: float, tone: str) -> Tile:
    """Returns a share as a number and as a hundred dots, of which so many are in colour."""
    drawing = Drawing(20 * PITCH, 5 * PITCH)
    places = [(PITCH * (at // 5 + 0.5), PITCH * (at % 5 + 0.5)) for at in range(100)]
    marked = round(100 * share)
    drawing.dots(places[:marked], 5.8, COLOURS[tone])
    drawing.dots(places[marked:], 5.8, PALE)
    number, _, unit = words.in_100(share).partition(" ")
    picture = drawing.picture(f"A hundred dots, with {marked} in colour")
    return Tile(words.capital(words.clipped(name, 44)), number, unit, tone, picture)


def amount_tile(name: str, written: str, share: float, tone: str) -> Tile:
    """Returns an amount as a number and as a bar, which is this share of the longest."""
    drawing = Drawing(20 * PITCH, 12)
    drawing.box((0, 1), (max(20 * PITCH * share, 1), 11), COLOURS[tone])
    picture = drawing.picture(f"A bar whose length stands for {written}")
    return Tile(words.capital(words.clipped(name, 44)), written, "", tone, picture)


def against_limit(
    places: list[float], limit: float, tone: str, alt: str, *, is_ratio: bool
) -> Picture:
    """Draws a range's start, estimate and end beside the limit. At 0 of 1, groups are equal."""
    drawing = Drawing(96, 10)
    equal, way = (93, -90) if is_ratio else (3, 90)  # so that numbers rise to the right
    start, value, end, edge = (equal + way * min(max(each, 0), 1) for each in (*places, limit))
    drawing.box((3, 1.5), (93, 8.5), "#F3F5F8")
    drawing.box((equal, 1.5), (edge, 8.5), PALE_REMEDY)
    drawing.line([(edge, 0), (edge, 10)], GREY, 0.8)
    drawing.line([(start, 5), (end, 5)], COLOURS[tone], 1.3)
    drawing.circle((value, 5), 2.5, COLOURS[tone])
    return drawing.picture(alt)


def move(
    places: tuple[float, float],
    labels: tuple[str, str],
    cut: float | None,
    tone: str,
    alt: str,
    *,
    is_cutoff: bool = True,
) -> Picture:
    """Draws one case's place before and after, from 0 to 1. Below a cut-off is the wrong side."""
    drawing = Drawing(140, 24)
    before, after = (12 + 116 * each for each in places)
    drawing.box((12, 3), (128, 9), PALE_REMEDY if cut is not None and is_cutoff else PALE)
    if cut is not None and is_cutoff:
        drawing.box((12, 3), (12 + 116 * cut, 9), PALE_HARM)
    if cut is not None:
        drawing.line([(12 + 116 * cut, 0), (12 + 116 * cut, 12)], GREY)
    drawing.line([(before, 6), (after, 6)], COLOURS[tone], 1.5)
    drawing.circle((before, 6), 3.2, "white", GREY)
    drawing.circle((after, 6), 3.6, COLOURS[tone])
    way = 1 if after >= before else -1
    room = 3 * max(map(len, labels)) + 2  # from the middle to each label's centre
    middle = min(max((before + after) / 2, 2 * room - 4), 144 - 2 * room)
    if abs(after - before) < 2 * room:
        before, after = middle - way * room, middle + way * room
    drawing.text((before, 21), labels[0])
    drawing.text((after, 21), labels[1], COLOURS[tone], bold=True)
    return drawing.picture(alt)
