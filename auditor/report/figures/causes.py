"""The waterfall of a gap's causes."""

from matplotlib.figure import Figure

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, HARM, INK
from auditor.report.layout.blocks import Picture
from auditor.report.text import words
from auditor.results.causes import Part

ROW_HEIGHT = 0.26


def waterfall(parts: dict[str, Part], gap: float, scale: words.ValueFormat, title: str) -> Picture:
    """Draws each named part from where the last one ended, and the whole gap under them."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        start = 0.0
        for row, part in enumerate(parts.values()):
            fill = "#F2B48F" if part.value >= 0 else "white"
            ax.barh(row, scale.factor * part.value, 0.62, start, color=fill, edgecolor=HARM, lw=0.8)
            ax.plot(
                [start + scale.factor * end for end in part.interval], [row] * 2, color=INK, lw=0.9
            )
            start += scale.factor * part.value
            ax.plot([start] * 2, [row + 0.31, row + 0.69], color=GREY, lw=0.6)
        ax.barh(len(parts), scale.factor * gap, 0.62, color=INK)
        values = [scale.figure(part.value, signed=True) for part in parts.values()]
        labels = [f"{name}: {value}" for name, value in zip(parts, values, strict=True)]
        ax.set_yticks(range(len(parts) + 1), [*labels, f"The whole gap: {scale.figure(gap)}"])
        ax.use_sticky_edges = False
        ax.axvline(0, color=GREY, lw=0.6)
        ax.spines["left"].set_visible(False)
        ax.set(
            ylim=(len(parts) + 0.5, -0.5),
            xlabel=f"Part of the gap{',' if scale.unit else ''}{scale.unit}",
        )
        canvas.title(figure, words.clipped(title, 100))
        ax.locator_params(axis="x", nbins=6)

    told = "; ".join(f"{name}: {scale.amount(part.value)}" for name, part in parts.items())
    height = 0.7 + ROW_HEIGHT * (len(parts) + 1)
    alt = f"The gap of {scale.amount(gap)} in parts. {told}."
    return canvas.picture(height, Margins(left=2.5, top=0.25), alt, draw)
