"""Accuracy against the gap, for the masks and for the retrained models."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from auditor.report.figures import canvas
from auditor.report.figures.canvas import Margins
from auditor.report.figures.drawing import GREY, HARM, INK, REMEDY
from auditor.report.figures.point_labels import number_points
from auditor.report.layout.blocks import Picture
from auditor.report.text import words
from auditor.results.mitigation import Alternatives, Mitigation

SUBJECT_STYLES = {"submitted": (INK, "o"), "mitigated": (REMEDY, "s"), "alternative": (REMEDY, "^")}
STYLES: dict[str, dict[str, Any]] = {
    "unchanged": {"marker": "o", "color": INK, "label": "Unchanged"},
    "candidate": {"marker": "s", "color": REMEDY, "mfc": "white", "label": "Other candidate"},
    "control": {"marker": "x", "color": HARM, "label": "Control"},
    "chosen": {"marker": "s", "color": REMEDY, "label": "Chosen"},
}
GAPS = {"decision_gap": "Decision gap, points", "score_gap": "Score gap, points"}


def masks(mitigation: Mitigation) -> Picture:
    """Draws every candidate and control, numbered as in their table."""
    rows = dict(enumerate(mitigation.trade_offs, 1))
    roles = {number: "chosen" if row.chosen else row.role for number, row in rows.items()}

    def draw(figure: Figure) -> None:
        axes = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
        numbered = []
        for ax, (gap, label) in zip(axes, GAPS.items(), strict=True):
            points = [
                (number, 100 * getattr(row.test, gap), 100 * row.test.accuracy)
                for number, row in rows.items()
                if getattr(row.test, gap) is not None and row.test.accuracy is not None
            ]
            for role, style in STYLES.items():
                places = [(x, y) for number, x, y in points if roles[number] == role]
                ax.plot(*np.reshape(places, (-1, 2)).T, ls="", ms=5.5, **style)
            ax.margins(0.14)
            ax.set_xlabel(label)
            ax.locator_params(nbins=5)
            numbered.append(points)
        axes[0].set_ylabel("Accuracy (%)")
        canvas.key(figure, [Line2D([], [], ls="", **style) for style in STYLES.values()])
        for ax, points in zip(axes, numbered, strict=True):
            ax.autoscale_view()
            number_points(ax, points)

    alt = "Accuracy against the gap, for each row of the table of candidates and controls."
    return canvas.picture(2.3, Margins(), alt, draw)


def front(alternatives: Alternatives, scale: words.ValueFormat) -> Picture:
    """Draws the retrained models that could not be bettered, with the named ones marked."""
    marked = {
        "submitted": alternatives.submitted,
        "mitigated": alternatives.mitigated,
        "alternative": alternatives.recommended,
    }

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        measured = [point for point in alternatives.front if point.gap is not None]
        places = [(scale.factor * (p.gap or 0), 100 * p.accuracy) for p in measured]
        hollow: dict[str, Any] = {"ls": "", "marker": "o", "ms": 4, "color": GREY, "mfc": "white"}
        ax.plot(*np.reshape(places, (-1, 2)).T, label="Retrained models", **hollow)
        for subject, point in marked.items():
            if point and point.gap is not None:
                colour, marker = SUBJECT_STYLES[subject]
                style: dict[str, Any] = {"ls": "", "marker": marker, "ms": 7, "color": colour}
                place = (scale.factor * point.gap, 100 * point.accuracy)
                ax.plot(*place, label=words.SUBJECTS[subject], **style)
        ax.set(xlabel=canvas.axis_label(scale), ylabel="Accuracy (%)")
        ax.locator_params(nbins=5)
        canvas.key(figure, list(ax.lines))

    alt = "Test accuracy against the primary criterion, for each model on the front."
    return canvas.picture(2.1, Margins(), alt, draw)
