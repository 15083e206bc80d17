"""Findings against their tolerance, over time, and the calibration of scores."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from auditor.report.figures import canvas
from auditor.report.figures.canvas import BLUE, GREEN, GREY, INK, ORANGE, PALE, Margins
from auditor.report.layout.blocks import Picture
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.findings import Finding, GroupRates
from auditor.results.scope import GroupingProfile

SUBJECT_STYLES = {
    "submitted": (INK, "o"),
    "mitigated": (BLUE, "s"),
    "alternative": (GREEN, "^"),
    "recommended": (BLUE, "s"),
}
ROW_HEIGHT = 0.34
AXIS_HEIGHT = 0.46
MAX_PERIOD_LABELS = 12
LEAST_BAND = 5


def _inside(finding: Finding, scale: words.ValueFormat) -> tuple[float, float]:
    return (finding.tolerance, 1) if scale.is_ratio else (0, scale.factor * finding.tolerance)


def forest(results: Audit, findings: list[Finding]) -> Picture:
    """Draws each finding's interval, and that of the recommended remedy under it."""
    subjects = {"submitted": "Now"}
    if lookup.has_remedy(results):
        subjects["recommended"] = "With the advice"
    panels: dict[words.ValueFormat, list[Finding]] = {}
    for finding in findings:
        panels.setdefault(lookup.scale(results, finding.metric), []).append(finding)

    def draw(figure: Figure) -> None:
        ratios = [len(panel) for panel in panels.values()]
        axes = figure.subplots(len(panels), squeeze=False, height_ratios=ratios)[:, 0]
        figure.subplots_adjust(hspace=AXIS_HEIGHT * len(panels) / (ROW_HEIGHT * len(findings)))
        for ax, panel in zip(axes, panels.values(), strict=True):
            _forest_panel(ax, results, panel, list(subjects))
        handles: list[Artist] = [
            Line2D([], [], color=SUBJECT_STYLES[s][0], marker=SUBJECT_STYLES[s][1], ms=4.5, label=t)
            for s, t in subjects.items()
        ]
        canvas.key(figure, [*handles, Patch(color=PALE, label="Tolerance")])
        canvas.title(figure, title)

    texts = [FindingName(finding, results) for finding in findings]
    alt = "; ".join(f"{text.title}: {text.amount}, {text.verdict.lower()}" for text in texts)
    breaches = sum(finding.verdict == "exceeds" for finding in findings)
    title = f"Outside the tolerance: {breaches or 'none'} of the {len(findings)} shown"
    if any(each.period for each in results.findings):
        title = f"Over all periods together, {breaches or 'none'} of {len(findings)} outside"
    height = 0.26 + AXIS_HEIGHT * len(panels) + ROW_HEIGHT * len(findings)
    margins = Margins(left=2.0, right=0.25)
    return canvas.picture(height, margins, f"Intervals against the tolerance. {alt}.", draw)


def _forest_panel(ax: Axes, results: Audit, panel: list[Finding], subjects: list[str]) -> None:
    labels = {}
    for position, first in enumerate(panel):
        text = FindingName(first, results)
        start, end = _inside(first, text.scale)
        ax.barh(position, end - start, 0.9, start, color=PALE)
        row = [f for f in lookup.alike(results, first) if f.subject in subjects and not f.is_part]
        for at, finding in enumerate(row):
            if finding.interval is None or finding.value is None:
                continue
            height = position + 0.34 * (at - (len(row) - 1) / 2)
            colour, marker = SUBJECT_STYLES[finding.subject]
            places = text.scale.factor * np.array([*finding.interval, finding.value])[[0, 2, 1]]
            ax.plot(
                places,
                [height] * 3,
                color=colour,
                marker=marker,
                ms=4.5,
                markevery=[1],
                clip_on=False,
            )
        by = f"by {text.grouping}" + (", like for like" if first.given else "")
        # A label of two lines would be aligned by the widths of a font that the reader lacks.
        labels[position - 0.19] = words.clipped(text.criterion, 30)
        labels[position + 0.19] = words.clipped(by, 32)
    ax.set_yticks(list(labels), list(labels.values()))
    ax.use_sticky_edges = not text.scale.is_ratio
    ax.set(ylim=(len(panel) - 0.5, -0.5), xlabel=canvas.axis_label(text.scale))
    ax.locator_params(axis="x", nbins=6)


def trend(results: Audit, findings: list[Finding], title: str = "") -> Picture:
    """Draws one criterion in each period, against its tolerance."""
    scale = lookup.scale(results, findings[0].metric)
    names = [finding.period or "" for finding in findings]
    breached = sum(finding.verdict == "exceeds" for finding in findings)
    shown = f"{breached} of {len(names)} periods" if breached else "no single period"
    title = title or f"The {scale.noun} is shown to break its limit in {shown}. Grey is allowed"

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        edges = np.arange(len(findings) + 1) - 0.5
        starts, ends = np.array([_inside(finding, scale) for finding in findings]).T
        ax.stairs(ends, edges, baseline=starts, fill=True, color=PALE)
        for exceeds, colour, marker in ((False, INK, "o"), (True, ORANGE, "D")):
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


def calibration(groups: list[GroupRates], profile: GroupingProfile, outcome: str | None) -> Picture:
    """Draws the share of true outcomes against the score, for each group."""

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        ax.plot([0, 100], [0, 100], color=GREY, ls=":", label="Scores match outcomes")
        styles = zip((INK, BLUE, ORANGE, GREEN), canvas.MARKERS, strict=False)
        for group, (colour, marker) in zip(groups, styles, strict=False):
            bands = [(b.score, b.observed) for b in group.calibration if b.count >= LEAST_BAND]
            # The space keeps a name that starts with an underscore in the legend.
            label = " " + words.clipped(words.group(group.group, profile), 28)
            points = 100 * np.reshape(bands, (-1, 2))
            ax.plot(*points.T, color=colour, marker=marker, ms=4, label=label)
        scored = "the outcome decided" if outcome is None else words.quoted(outcome)
        ax.set(xlabel=f"Score for {scored} (%)", ylabel="Share truly so (%)")
        ax.set(xticks=[0, 50, 100], yticks=[0, 50, 100])
        ax.legend(loc="center left", bbox_to_anchor=(1.03, 0.5))

    alt = "For each group, the share of true outcomes against the model’s score."
    return canvas.picture(1.8, Margins(right=2.4, top=0.1), alt, draw)
