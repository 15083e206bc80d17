"""The report's charts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from auditor.report import verdicts, words
from auditor.report.canvas import BLUE, GREEN, GREY, INK, MARKERS, ORANGE, PALE, Picture, picture
from auditor.report.point_labels import number_points
from auditor.results.audit import Results
from auditor.results.explanations import CellShift
from auditor.results.findings import Finding
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.scope import GroupingProfile

SUBJECT_STYLES = {"submitted": (INK, "o"), "mitigated": (BLUE, "s"), "alternative": (GREEN, "^")}
MAX_FOREST_ROWS = 10


def _scale(metric: str) -> int:
    return 1 if metric == "impact_ratio" else 100


def _axis_label(metric: str) -> str:
    return (
        "Ratio (higher is closer to equal)"
        if metric == "impact_ratio"
        else "Gap in points (lower is closer to equal)"
    )


def forest(results: Results) -> Picture | None:
    rows: dict[str, list[Finding]] = {}
    for finding in results.findings:
        if finding.interval:
            rows.setdefault(
                f"{words.METRICS[finding.metric]}\nby"
                f" {words.clipped(words.grouping(finding.grouping), 28)}",
                [],
            ).append(finding)
    rows = dict(list(rows.items())[:MAX_FOREST_ROWS])
    kinds = (
        {k: row for k, row in rows.items() if (row[0].metric == "impact_ratio") == of_ratio}
        for of_ratio in (False, True)
    )
    if not (panels := [panel for panel in kinds if panel]):
        return None

    def draw(figure: Figure) -> None:
        axes = figure.subplots(
            len(panels), squeeze=False, height_ratios=[len(panel) for panel in panels]
        )
        for ax, panel in zip(axes[:, 0], panels, strict=True):
            _forest_panel(ax, panel)
        subjects = dict.fromkeys(finding.subject for row in rows.values() for finding in row)
        handles = [
            Line2D(
                [],
                [],
                color=SUBJECT_STYLES[s][0],
                marker=SUBJECT_STYLES[s][1],
                ms=4.5,
                label=words.SUBJECTS[s],
            )
            for s in subjects
        ]
        handles.append(Line2D([], [], color=PALE, lw=8, label="Inside the tolerance"))
        figure.legend(handles=handles, loc="outside upper right", ncols=4)

    alt = "; ".join(
        f"{verdicts.title(row[0])}: {words.amount(row[0].value, row[0].metric)}"
        for row in rows.values()
    )
    return picture(
        0.35 + 0.5 * len(panels) + 0.46 * len(rows),
        f"Intervals against the tolerance. {alt}.",
        draw,
    )


def _forest_panel(ax: Axes, rows: dict[str, list[Finding]]) -> None:
    for position, row in enumerate(rows.values()):
        metric, scale = row[0].metric, _scale(row[0].metric)
        inside = (row[0].tolerance, 1) if scale == 1 else (0, 100 * row[0].tolerance)
        ax.barh(position, inside[1] - inside[0], 0.9, inside[0], color=PALE)
        for at, finding in enumerate(row):
            height, (colour, marker) = (
                position + 0.26 * (at - (len(row) - 1) / 2),
                SUBJECT_STYLES[finding.subject],
            )
            ax.plot(scale * np.array(finding.interval), [height] * 2, color=colour)
            ax.plot(
                scale * np.array(finding.value),
                height,
                color=colour,
                marker=marker,
                ms=4.5,
                clip_on=False,
            )
    ax.set_yticks(range(len(rows)), list(rows))
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel=_axis_label(metric))


def calibration(results: Results) -> Picture | None:
    groups = sorted((g for g in results.rates[0].groups if g.calibration), key=lambda g: -g.size)[
        :4
    ]
    if not groups:
        return None
    favourable = results.scope.favourable

    def draw(figure: Figure) -> None:
        ax = figure.subplots()
        ax.plot([0, 100], [0, 100], color=GREY, ls=":", label="Scores match outcomes")
        for group, colour, marker in zip(groups, (INK, BLUE, ORANGE, GREEN), MARKERS, strict=False):
            points = 100 * np.array(
                [(b.score, b.observed) for b in group.calibration if b.count >= 5]
            ).reshape(-1, 2)
            label = " " + words.group(group.group, results.scope.groupings[0])
            ax.plot(*points.T, color=colour, marker=marker, ms=4, label=label)
        ax.set_xlabel(
            f"Score for {words.quoted(favourable) if favourable else 'the outcome decided'} (%)"
        )
        ax.set_ylabel("Share truly so (%)")
        ax.legend(loc="center left", bbox_to_anchor=(1.05, 0.5))

    return picture(
        2.0, "For each group, the share of true outcomes against the model’s score.", draw
    )


def trade_off(mitigation: Mitigation, metric: str) -> Picture:
    styles: dict[str, dict[str, Any]] = {
        "Unchanged": {"marker": "o", "color": INK},
        "Chosen": {"marker": "s", "color": BLUE},
        "Other candidate": {"marker": "s", "color": BLUE, "mfc": "white"},
        "Control": {"marker": "x", "color": ORANGE},
    }
    kinds = {"unchanged": "Unchanged", "candidate": "Other candidate", "control": "Control"}
    rows = [
        (n, "Chosen" if r.chosen else kinds[r.role], r.test)
        for n, r in enumerate(mitigation.trade_offs, 1)
    ]

    def draw(figure: Figure) -> None:
        measures = {"decision_gap": "Decision gap, points", "score_gap": "Score gap, points"}
        numbered = {}
        for ax, (measure, label) in zip(
            figure.subplots(1, 2, sharey=True), measures.items(), strict=True
        ):
            placed = [
                (n, kind, 100 * getattr(g, measure), 100 * g.accuracy)
                for n, kind, g in rows
                if getattr(g, measure) is not None
            ]
            for _, kind, x, y in sorted(placed, key=lambda point: point[1] == "Chosen"):
                ax.plot(x, y, ms=5.5, **styles[kind])
            ax.margins(0.14)
            ax.set_xlabel(label)
            numbered[ax] = [(n, x, y) for n, _, x, y in placed]
        figure.axes[0].set_ylabel("Accuracy (%)")
        handles = [Line2D([], [], ls="", label=name, **style) for name, style in styles.items()]
        figure.legend(handles=handles, loc="outside upper right", ncols=4)
        figure.draw_without_rendering()
        for ax, points in numbered.items():
            number_points(ax, points)

    alt = (
        f"Accuracy against the gap in {words.METRICS[metric].lower()}, for each row of the table"
        " above."
    )
    return picture(2.5, alt, draw)


def shift(label: str, cells: list[CellShift], profile: GroupingProfile) -> Picture:
    def draw(figure: Figure) -> None:
        axes = figure.subplots(len(cells), 3, squeeze=False, width_ratios=[1, 1, 0.8])
        for (everyone, chosen, moves), cell in zip(axes, cells, strict=True):
            chosen.sharey(everyone)
            _histogram(
                everyone,
                cell.flow,
                f"{words.clipped(words.group(cell.group, profile), 22)}: all {cell.size:,}",
            )
            _histogram(chosen, cell.chosen_flow, words.count(cell.chosen, "representative"))
            _flow(moves, np.array(cell.flow))
            everyone.set_ylabel("% of cases")
        for ax in axes[-1, :2]:
            ax.set_xlabel(f"Score for {words.quoted(words.clipped(label, 20))} (%)")
        lines = [
            Line2D([], [], color=BLUE, label="Score rose"),
            Line2D([], [], color=ORANGE, ls="--", label="Score fell"),
        ]
        figure.legend(
            handles=[*axes[0, 0].get_legend_handles_labels()[0], *lines],
            loc="outside upper right",
            ncols=4,
        )

    moves = (
        f"{words.group(c.group, profile)}: {words.percent(c.mean_before, 0)} to"
        f" {words.percent(c.mean_after, 0)}"
        for c in cells
    )
    return picture(
        0.5 + 1.25 * len(cells), f"Histograms of scores. The mean for {'; for '.join(moves)}.", draw
    )


def _histogram(ax: Axes, flow: list[list[int]], title: str) -> None:
    shares, edges = 100 * np.array(flow) / np.sum(flow), np.linspace(0, 100, len(flow) + 1)
    ax.stairs(shares.sum(axis=0), edges, fill=True, color="#9CC7E4", label="After")
    ax.stairs(shares.sum(axis=1), edges, color=INK, lw=1.1, label="Before")
    ax.set(title=title, xlim=(0, 100), xticks=[0, 50, 100])
    ax.locator_params(axis="y", nbins=3)


def _flow(ax: Axes, flow: np.ndarray) -> None:
    across = np.linspace(0, 1, 12)
    start, end = np.nonzero(flow)
    curves = [
        np.c_[across, (a + 0.5 + (b - a) * across**2 * (3 - 2 * across)) * 100 / len(flow)]
        for a, b in zip(start, end, strict=True)
    ]
    lines = LineCollection(
        curves,
        linewidths=0.3 + 7 * (flow[start, end] / flow.sum()) ** 0.75,
        colors=[(ORANGE, PALE, BLUE)[way + 1] for way in np.sign(end - start)],
        linestyles=["--" if fell else "-" for fell in end < start],
    )
    ax.add_collection(lines)
    ax.set(title="Moves between bands", xlim=(0, 1), ylim=(0, 100), yticks=[0, 50, 100])
    ax.set_xticks([0, 1], ["Before", "After"])


def front(alternatives: Alternatives, metric: str) -> Picture:
    marked = {
        "submitted": alternatives.submitted,
        "mitigated": alternatives.mitigated,
        "alternative": alternatives.recommended,
    }

    def draw(figure: Figure) -> None:
        ax, scale = figure.subplots(), _scale(metric)
        points = [
            (scale * p.gap, 100 * p.accuracy) for p in alternatives.front if p.gap is not None
        ]
        ax.plot(
            *np.reshape(points, (-1, 2)).T,
            ls="",
            marker="o",
            ms=4,
            color=GREY,
            mfc="white",
            label="Retrained models",
        )
        for subject, point in marked.items():
            if point and point.gap is not None:
                colour, marker = SUBJECT_STYLES[subject]
                ax.plot(
                    scale * point.gap,
                    100 * point.accuracy,
                    ls="",
                    marker=marker,
                    ms=7,
                    color=colour,
                    label=words.SUBJECTS[subject],
                )
        ax.set(xlabel=_axis_label(metric), ylabel="Accuracy (%)")
        figure.legend(loc="outside upper right", ncols=4)

    return picture(
        2.4, "Test accuracy against the primary criterion, for each model on the front.", draw
    )
