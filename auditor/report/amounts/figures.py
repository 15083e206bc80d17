"""Each group's amounts."""

from matplotlib.figure import Figure

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, INK, PALE
from auditor.report.layout.blocks import Picture
from auditor.report.text import words
from auditor.results.amounts import GroupAmounts


def distributions(groups: dict[str, GroupAmounts], unit: str, title: str) -> Picture:
    """Draws each group's middle half as a bar, and nine tenths of it as a line."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        for row, group in enumerate(groups.values()):
            lowest, low, median, high, highest = group.quantiles
            ax.plot([lowest, highest], [row] * 2, color=INK, lw=0.8, zorder=0)
            ax.barh(row, high - low, 0.55, low, color=PALE, edgecolor=GREY, lw=0.8)
            ax.plot([median] * 2, [row - 0.27, row + 0.27], color=INK)
        ax.set_yticks(range(len(groups)), [words.clipped(name, 26) for name in groups])
        ax.use_sticky_edges = False
        ax.set(ylim=(len(groups) - 0.5, -0.5), xlabel=f"The model’s amount{unit}")
        canvas.title(figure, title)

    return canvas.picture(0.75 + 0.26 * len(groups), Margins(left=1.7, top=0.25), f"{title}.", draw)
