"""Histograms of scores before and after the mask, for everyone and for the representatives."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from auditor.report.figures import canvas
from auditor.report.figures.canvas import BLUE, INK, ORANGE, PALE, Margins
from auditor.report.layout.blocks import Picture
from auditor.report.text import words
from auditor.results.explanations import CellShift
from auditor.results.scope import GroupingProfile

ROW_HEIGHT = 0.98
WIDTH_STEP = 0.25


def shift(label: str, cells: list[CellShift], profile: GroupingProfile) -> Picture:
    """Draws a row for each group: everyone, the representatives, and the moves between bands."""

    def draw(figure: Figure) -> None:
        spacing = {"hspace": 0.42, "wspace": 0.2, "width_ratios": [1, 1, 0.8]}
        axes = figure.subplots(len(cells), 3, squeeze=False, gridspec_kw=spacing)
        for (everyone, chosen, moves), cell in zip(axes, cells, strict=True):
            name = words.clipped(words.group(cell.group, profile), 22)
            top = max(
                _histogram(everyone, cell.flow, f"{name}: all {cell.size:,}"),
                _histogram(chosen, cell.chosen_flow, words.count(cell.chosen, "representative")),
            )
            everyone.set(ylim=(0, 1.05 * top), ylabel="% of cases")
            everyone.locator_params(axis="y", nbins=3)
            chosen.set(ylim=(0, 1.05 * top), yticks=[])
            _flow(moves, np.array(cell.flow))
        for ax in axes[:-1].flat:
            ax.set_xticks([])
        for ax in axes[-1, :2]:
            ax.set(
                xticks=[0, 50, 100],
                xlabel=f"Score for {words.quoted(words.clipped(label, 20))} (%)",
            )
        axes[-1, 2].set_xticks([0, 1], ["Before", "After"])
        rose = Line2D([], [], color=BLUE, label="Score rose")
        fell = Line2D([], [], color=ORANGE, ls="--", label="Score fell")
        canvas.key(figure, [*axes[0, 0].patches[::-1], rose, fell])

    means = "; for ".join(
        f"{words.group(cell.group, profile)}: {words.percent(cell.mean_before, 0)} to"
        f" {words.percent(cell.mean_after, 0)}"
        for cell in cells
    )
    alt = f"Histograms of scores. The mean for {means}."
    height = 0.6 + ROW_HEIGHT * len(cells)
    return canvas.picture(height, Margins(left=0.55, right=0.25, top=0.42), alt, draw)


def _histogram(ax: Axes, flow: list[list[int]], title: str) -> float:
    """Draws the scores before and after, and returns the height of the tallest bar."""
    shares = 100 * np.array(flow) / np.sum(flow)
    before = shares.sum(axis=1)
    after = shares.sum(axis=0)
    edges = np.linspace(0, 100, len(flow) + 1)
    ax.stairs(after, edges, fill=True, color="#9CC7E4", label="After")
    ax.stairs(before, edges, color=INK, lw=1.1, label="Before")
    ax.set(title=title, xlim=(0, 100))
    return float(max(before.max(), after.max()))


def _flow(ax: Axes, flow: np.ndarray) -> None:
    across = np.linspace(0, 1, 8)
    eased = across**2 * (3 - 2 * across)
    start, end = np.nonzero(flow)
    widths = 0.3 + np.round(7 * (flow[start, end] / flow.sum()) ** 0.75 / WIDTH_STEP) * WIDTH_STEP
    order = np.lexsort((widths, np.sign(end - start)))  # like lines in a row become one SVG path
    start = start[order]
    end = end[order]
    curves = [
        np.c_[across, (a + 0.5 + (b - a) * eased) * 100 / len(flow)]
        for a, b in zip(start, end, strict=True)
    ]
    lines = LineCollection(
        curves,
        linewidths=widths[order],
        colors=[(ORANGE, PALE, BLUE)[way + 1] for way in np.sign(end - start)],
        linestyles=["--" if fell else "-" for fell in end < start],
    )
    ax.add_collection(lines, autolim=False)
    ax.set(title="How scores moved (%)", xlim=(0, 1), ylim=(0, 100), yticks=[0, 100])
