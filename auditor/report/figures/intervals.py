"""Findings over time, and a line for each group."""

import numpy as np
from matplotlib.figure import Figure

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, HARM, INK, PALE_REMEDY, Point
from auditor.report.layout.blocks import Picture
from auditor.report.text import lookup, words
from auditor.results.audit import Audit
from auditor.results.findings import Finding

MAX_PERIOD_LABELS = 12


def _inside(finding: Finding, scale: words.ValueFormat) -> tuple[float, float]:
    return (finding.tolerance, 1) if scale.is_ratio else (0, scale.factor * finding.tolerance)


def trend(results: Audit, findings: list[Finding], title: str = "") -> Picture:
    """Draws one criterion in each period, against its tolerance."""
    scale = lookup.scale(results, findings[0].metric)
    names = [finding.period or "" for finding in findings]
    breached = sum(finding.verdict == "exceeds" for finding in findings)
    shown = f"{breached} of {len(names)} periods" if breached else "no single period"
    title = title or f"The {scale.noun} is shown to break its limit in {shown}. Green is allowed"

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        edges = np.arange(len(findings) + 1) - 0.5
        starts, ends = np.array([_inside(finding, scale) for finding in findings]).T
        ax.stairs(ends, edges, baseline=starts, fill=True, color=PALE_REMEDY)
        for exceeds, colour, marker in ((False, INK, "o"), (True, HARM, "D")):
            places = [
                (at, f.value, *f.interval)
                for at, f in enumerate(findings)
                if f.interval and (f.verdict == "exceeds") == exceeds
            ]
            across, value, low, high = np.array(places, dtype=float).reshape(-1, 4).T
            ax.vlines(across, scale.factor * low, scale.factor * high, color=colour)
            ax.plot(across, scale.factor * value, ls="", marker=marker, ms=4.5, color=colour)
        longest = min(max(map(len, names)), 16)
        step = -(-len(names) // min(MAX_PERIOD_LABELS, 88 // max(longest, 1)))
        labels = [words.clipped(name, 16) for name in names[::step]]
        ax.set_xticks(range(0, len(names), step), labels, size=7)
        ax.set(xlim=edges[[0, -1]], ylabel=canvas.axis_label(scale).partition(" (")[0])
        ax.locator_params(axis="y", nbins=5)
        ax.set_title(title, weight="bold")

    values = [f"{name}: {scale.amount(f.value)}" for name, f in zip(names, findings, strict=True)]
    alt = f"The finding in each period. {words.listed(values, 24)}."
    return canvas.picture(1.8, Margins(right=0.3, top=0.24, bottom=0.28), alt, draw)


def by_group(
    title: str, groups: dict[str, list[Point]], labels: tuple[str, str], ideal: list[Point]
) -> Picture:
    """Draws a line for each of the first groups, beside the dotted one that would be right."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        ax.plot(*zip(*ideal, strict=True), color=GREY, ls=":")
        styles = zip(groups.items(), canvas.SERIES, canvas.MARKERS, strict=False)
        for (name, points), colour, marker in styles:
            label = " " + words.clipped(name, 28)  # a legend drops what starts with an underscore
            ax.plot(*np.reshape(points, (-1, 2)).T, color=colour, marker=marker, ms=4, label=label)
        ax.set(xlabel=labels[0], ylabel=labels[1])
        ax.locator_params(nbins=5)
        ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
        canvas.title(figure, title)

    return canvas.picture(1.8, Margins(left=0.7, right=2, top=0.25), f"{title}.", draw)
