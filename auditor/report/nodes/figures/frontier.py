"""The options' cost against the gap that each leaves, beside the best that cut-offs can do."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, INK, PALE_REMEDY, REMEDY
from auditor.report.figures.point_labels import number_points
from auditor.report.layout.blocks import Picture
from auditor.report.text import lookup, words
from auditor.results.audit import Results


def frontier(results: Results, points: dict[str, tuple[float, float]], times: float) -> Picture:
    """Draws `points`, each a value of the leading criterion and a cost. The first is today's.

    Costs are drawn as changes from it, so many `times` over as make a year.
    """
    leading = lookup.leading(results)
    scale = lookup.scale(results, leading.metric)
    stakes = results.stakes
    cost = f"Change in cost{' a year' * (times != 1)}" if stakes else "Change in wrong decisions"
    currency = stakes.currency if stakes else None
    (value, now), *others = points.values()
    better = sum(scale.narrowing(own - value) > 0 and price < now for own, price in others)
    title = f"{better or 'None'} of {words.count(len(others), 'option')} "
    title += f"{'improve' if better > 1 else 'improves'} the {scale.noun} and "
    title += f"{'cut' if better > 1 else 'cuts'} {'the cost' if stakes else 'errors'} too"

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        if best := results.frontier:
            values = [scale.factor * each for each in best.values]
            costs = [times * (each - now) for each in best.costs]
            ax.plot(values, costs, color=GREY, ls="--", label="The best cut-offs")
        places = [(name, scale.factor * x, times * (y - now)) for name, (x, y) in points.items()]
        ax.plot(*places[0][1:], "o", color=INK, ms=6)
        ax.plot(
            *list(zip(*places[1:], strict=True))[1:], "s", color=REMEDY, ms=5.5, label="Options"
        )
        ax.margins(0.07, 0.18)
        ends = ax.get_xlim()
        limit = scale.factor * leading.tolerance
        inside = (limit, max(ends[1], limit)) if scale.is_ratio else (min(ends[0], limit), limit)
        inside = tuple(np.clip(inside, *ends))  # figures are drawn without clipping
        ax.axvspan(*inside, color=PALE_REMEDY, lw=0, zorder=0, label="Within tolerance")
        ax.set(xlabel=canvas.axis_label(scale), ylabel=cost, xlim=ends)
        ax.yaxis.set_major_formatter(
            FuncFormatter(lambda number, _: words.money(number, currency, signed=True))
        )
        ax.locator_params(nbins=5)
        ax.set_title(title, weight="bold", pad=19)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
        number_points(ax, places)

    return canvas.picture(2.1, Margins(left=0.8, top=0.46), f"{title}.", draw)
