"""Each group's amounts, its errors across their range, and the routes into one amount."""

from matplotlib.figure import Figure

from auditor.report.figures import canvas
from auditor.report.figures.canvas import BLUE, GREEN, GREY, INK, ORANGE, Margins
from auditor.report.layout.blocks import Picture
from auditor.report.text import words
from auditor.results.amounts import GroupAmounts

COLOURS = (BLUE, ORANGE, GREEN, INK)


def distributions(groups: dict[str, GroupAmounts], unit: str, title: str) -> Picture:
    """Draws each group's middle half as a bar, and nine tenths of it as a line."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        for row, group in enumerate(groups.values()):
            lowest, low, median, high, highest = group.quantiles
            ax.plot([lowest, highest], [row] * 2, color=INK, lw=0.8, zorder=0)
            ax.barh(row, high - low, 0.55, low, color="#9CC7E4", edgecolor=BLUE, lw=0.8)
            ax.plot([median] * 2, [row - 0.27, row + 0.27], color=INK)
        ax.set_yticks(range(len(groups)), [words.clipped(name, 26) for name in groups])
        ax.use_sticky_edges = False
        ax.set(ylim=(len(groups) - 0.5, -0.5), xlabel=f"The model’s amount{unit}")
        canvas.title(figure, title)

    return canvas.picture(0.75 + 0.26 * len(groups), Margins(left=1.7, top=0.25), f"{title}.", draw)


def errors_across(groups: dict[str, GroupAmounts], unit: str, title: str) -> Picture:
    """Draws each group's mean error against the amount that the model gives."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        ax.axhline(0, color=GREY, lw=0.7)
        for (name, group), colour, marker in zip(
            groups.items(), COLOURS, canvas.MARKERS, strict=False
        ):
            places = [[band.amount for band in group.bands], [band.error for band in group.bands]]
            ax.plot(*places, color=colour, marker=marker, ms=4, label=" " + words.clipped(name, 24))
        ax.set(xlabel=f"The model’s amount{unit}", ylabel=f"Too high by{unit}")
        ax.locator_params(nbins=5)
        ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
        canvas.title(figure, title)

    return canvas.picture(1.8, Margins(left=0.7, right=1.8, top=0.25), f"{title}.", draw)


def routes(parts: dict[str, float], scale: words.ValueFormat, title: str) -> Picture:
    """Draws what each route adds to the change in one amount."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        ax.barh(range(len(parts)), list(parts.values()), 0.6, color=BLUE)
        labels = [
            f"{words.clipped(name, 44)}: {scale.amount(value, signed=True)}"
            for name, value in parts.items()
        ]
        ax.set_yticks(range(len(parts)), labels)
        ax.axvline(0, color=GREY, lw=0.6)
        ax.spines["left"].set_visible(False)
        ax.set(ylim=(len(parts) - 0.5, -0.5), xlabel="Change in the amount")
        ax.locator_params(axis="x", nbins=5)
        canvas.title(figure, title)

    return canvas.picture(0.7 + 0.22 * len(parts), Margins(left=3.3, top=0.25), f"{title}.", draw)
