"""Some choices, by the gap that each leaves and by what it costs."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, INK, PALE_REMEDY, REMEDY
from auditor.report.figures.point_labels import number_points
from auditor.report.layout.blocks import Picture
from auditor.report.text import words

Place = tuple[float | None, float | None]


def trade_off(
    title: str,
    points: dict[str, Place],
    scale: words.ValueFormat,
    upwards: tuple[str, Callable[[float], str]],
    line: Sequence[Place] = (),
    limit: float | None = None,
) -> Picture:
    """Draws named points, of which the first is today. `upwards` names and writes the height."""
    places = [
        (name, scale.factor * x, y)
        for name, (x, y) in points.items()
        if x is not None and y is not None
    ]

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        ax.plot(*(np.array(line, float).reshape(-1, 2) * [scale.factor, 1]).T, color=GREY, ls="--")
        for at, (_, x, y) in enumerate(places):
            ax.plot(x, y, "s" if at else "o", color=REMEDY if at else INK, ms=5.5)
        ax.margins(0.07, 0.18)
        ends = ax.get_xlim()
        if limit is not None:  # figures are drawn without clipping
            edge = np.clip(scale.factor * limit, *ends)
            ax.axvspan(edge, ends[scale.is_ratio], color=PALE_REMEDY, lw=0, zorder=0)
        ax.set(xlabel=canvas.axis_label(scale), ylabel=upwards[0], xlim=ends)
        ax.yaxis.set_major_formatter(FuncFormatter(lambda number, _: upwards[1](number)))
        ax.locator_params(nbins=5)
        canvas.title(figure, title + ". Green is within the limit" * (limit is not None))
        number_points(ax, places)

    return canvas.picture(2.0, Margins(left=0.8), f"{title}.", draw)
