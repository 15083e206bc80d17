"""A recommender's figures: list quality, the re-ranking's trade-off, and a suggestion's paths."""

import numpy as np
from matplotlib.figure import Figure

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, INK, PALE, REMEDY
from auditor.report.layout.blocks import Picture
from auditor.report.lists.finding_text import MAX_PATHS
from auditor.report.text import words
from auditor.results.lists import ListResults, Suggestion, UserGroup, UserGrouping
from auditor.results.nouns import Nouns

ROW_HEIGHT = 0.36


def _shares(group: UserGroup) -> np.ndarray:
    return 100 * np.array(group.histogram) / max(sum(group.histogram), 1)


def histograms(
    groups: list[UserGroup], before: UserGrouping, after: UserGrouping | None
) -> Picture:
    """Draws a panel for each group. The bar for a quality of 0 stands left of the axis's zero."""
    remedied = {group.group: group for group in after.groups} if after else {}

    def draw(figure: Figure) -> None:
        axes = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
        for ax, group in zip(axes, groups, strict=True):
            edges = np.arange(-1, len(group.histogram)) / (len(group.histogram) - 1)
            ax.stairs(_shares(group), edges, fill=True, color=PALE, label="Submitted model")
            if group.group in remedied:
                ax.stairs(
                    _shares(remedied[group.group]),
                    edges,
                    color=INK,
                    lw=1.1,
                    label="With the remedy",
                )
            name = words.clipped(words.group(group.group, before), 64 // len(groups))
            ax.set(title=f"{name}: {group.users:,}", xlabel="List quality")
            ax.set_xticks([edges[0] / 2, 0.5, 1], ["0", "0.5", "1"])
        axes[0].set_ylabel(f"% of {before.nouns.users}")
        axes[0].locator_params(axis="y", nbins=4)
        canvas.key(figure, list(axes[0].patches))

    means = [
        f"{words.group(g.group, before)}: {words.decimal(g.ndcg.value if g.ndcg else None, 3)}"
        for g in groups
    ]
    alt = f"Histograms of list quality. The mean for {'; for '.join(means)}."
    return canvas.picture(1.9, Margins(top=0.42), alt, draw)


def trade_off(results: ListResults) -> Picture:
    """Draws list quality against the exposure ratio, for each strength of re-ranking."""
    start, advised = results.options[0], results.advised
    points = [(each.after.value, each.quality) for each in results.options]
    if frontier := results.frontier:
        qualities = (start.quality or 0) - np.array(frontier.costs)
        points = [points[0], *zip(frontier.values, qualities, strict=True)]

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        places = np.array(points, dtype=float)
        ax.plot(*places.T, color=GREY, marker="o", mfc="white", ms=4, lw=0.8, label="Tried")
        ax.plot(*places[:1].T, ls="", color=INK, marker="o", ms=6, label="Submitted model")
        if advised:
            chosen = np.array([advised.after.value, advised.quality], dtype=float)
            ax.plot(*chosen, ls="", color=REMEDY, marker="s", ms=6, label="Advised")
        ax.set(xlabel="Exposure ratio (higher is closer to equal)", ylabel="List quality")
        ax.locator_params(nbins=5)
        canvas.key(figure, list(ax.lines))

    alt = "List quality against the exposure ratio, for each strength of re-ranking."
    return canvas.picture(1.8, Margins(left=0.7), alt, draw)


def suggestion_paths(user: str, suggestion: Suggestion, nouns: Nouns) -> Picture:
    """Draws each path on a row of its own, between the user and the item suggested."""
    paths = suggestion.paths[:MAX_PATHS]
    middle = (len(paths) - 1) / 2

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        nodes = [(0, middle, "user", user), (3, middle, "item", suggestion.item)]
        for row, path in enumerate(paths):
            ax.plot(
                [0, 0.3, 0.6, 2.4, 2.7, 3], [middle, middle, row, row, middle, middle], color=REMEDY
            )
            ax.text(1.5, row - 0.1, f"path {row + 1}", ha="center", size=7, color=GREY)
            nodes += [(1, row, "item", path.item), (2, row, "user", path.neighbour)]
        for across, down, kind, name in nodes:
            ax.plot(across, down, marker="o" if kind == "user" else "s", ms=7, mfc="white", mec=INK)
            label = f"{words.clipped(getattr(nouns, kind), 14)} {words.clipped(name, 14)}"
            ax.text(across, down + 0.5, label, ha="center", size=7.5)
        ax.set(xlim=(-0.35, 3.35), ylim=(len(paths) - 0.3, -0.5))
        ax.set_axis_off()

    alt = (
        f"{words.capital(words.count(len(paths), 'path'))} from {nouns.user} {words.node(user)} to"
        f" {nouns.item} {words.node(suggestion.item)}, as in the table."
    )
    return canvas.picture(0.2 + ROW_HEIGHT * len(paths), Margins(0.1, 0.1, 0.05, 0.05), alt, draw)
