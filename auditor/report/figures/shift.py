"""One group's values before and after the mask: everybody's, and their representatives'."""

import numpy as np
from matplotlib.figure import Figure

from auditor.report.figures import canvas
from auditor.report.figures.canvas import BLUE, Margins
from auditor.report.layout.blocks import Picture
from auditor.report.text import words
from auditor.results.explanations import CellShift


def before_and_after(
    cell: CellShift, title: str, axis: str, ends: tuple[float, float], things: str
) -> Picture:
    """Draws two histograms of counts. `ends` are the values that the cell's 0 and 1 stand for."""
    edges = np.linspace(*ends, len(cell.flow) + 1)
    width = 0.4 * (edges[1] - edges[0])
    panels = {
        f"All {cell.size:,}": cell.flow,
        words.count(cell.chosen, "representative"): cell.chosen_flow,
    }

    def draw(figure: Figure) -> None:
        axes = figure.subplots(1, 2, width_ratios=[3, 2], gridspec_kw={"wspace": 0.16})
        for ax, (name, flow) in zip(axes, panels.items(), strict=True):
            middles = (edges[:-1] + edges[1:]) / 2
            ax.bar(
                middles - width / 2, np.sum(flow, axis=1), width, color="#B9C0C9", label="Before"
            )
            ax.bar(
                middles + width / 2, np.sum(flow, axis=0), width, color=BLUE, label="With the mask"
            )
            ax.set(title=name, xlabel=axis, xlim=ends)
            ax.locator_params(nbins=5)
            ax.locator_params(axis="y", integer=True, nbins=4)
        axes[0].set_ylabel(words.capital(words.clipped(things, 20)))
        axes[0].legend(loc="upper left")
        canvas.title(figure, title)

    return canvas.picture(2.0, Margins(top=0.45), f"{title}.", draw)
