"""Every finding for every model, and each group's rates."""

from dataclasses import dataclass
from functools import cached_property

from auditor.report.layout.blocks import Cell, Figure, ReportTable, Row, more
from auditor.report.nodes import records
from auditor.report.nodes.finding_text import FindingText
from auditor.report.sections.finding_table import EveryFinding
from auditor.report.sections.who import MAX_TOLD
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.findings import ClassRates, GroupRates
from auditor.results.scope import GroupingProfile

MAX_GROUPINGS = 6
MAX_ROWS = 30
LEAST_BAND = 5
MAX_FURTHER_TOLD = 6


@dataclass(frozen=True)
class RateExcerpt:
    """The groups and classes of one grouping that the report has room for."""

    profile: GroupingProfile
    groups: list[GroupRates]
    rows: list[tuple[GroupRates, ClassRates]]
    omitted: int


def rate_excerpts(results: Results) -> list[RateExcerpt]:
    """Returns the submitted model's rates, keeping the groups and classes that findings name."""
    scope = results.scope
    named = {scope.favourable, *(finding.positive for finding in results.findings)} - {None}
    classes = len(scope.classes) if scope.favourable is None else len(named)
    excerpts: list[RateExcerpt] = []
    for table in [t for t in results.rates if t.subject == "submitted"][:MAX_GROUPINGS]:
        room = MAX_ROWS // 3 if excerpts else MAX_ROWS
        own = [f for f in lookup.findings(results) if f.grouping == table.grouping]
        cited = {name for f in own for p in (f.lead, f.worst) if p for name in (p.low, p.high)}
        shown = sorted(table.groups, key=lambda g: (g.group not in cited, -g.size))[:room]
        groups = [group for group in table.groups if group in shown]
        labels = records.class_order(results, table.grouping)
        labels = labels[: min(max(1, room // max(len(groups), 1)), classes)]
        rows = [
            (group, group.classes[at])
            for at, label in enumerate(scope.classes)
            if label in labels
            for group in groups
        ]
        omitted = len(table.groups) * classes - len(rows)
        excerpts.append(RateExcerpt(words.profile_of(scope, table.grouping), groups, rows, omitted))
    return excerpts


def _name(group: GroupRates, profile: GroupingProfile) -> str:
    name = words.group(group.group, profile)
    return f"{name} (small)" if group.small else name


def _quality(group: GroupRates, field: str) -> str:
    value = getattr(group, field)
    return words.points(value) if field == "calibration_error" else words.decimal(value, 3)


class Findings(EveryFinding[Results]):
    title = "Every finding and rate"

    @property
    def template(self) -> str:
        return "findings.html"

    @property
    def _on_the_mask(self) -> str:
        sampled = "Its figures are from a sample, so they do not compare directly with the others."
        return sampled if self.results.scope.sample else ""

    @property
    def told(self) -> list[tuple[str, str]]:
        """The findings that the body leaves untold, and what could not be compared in any."""
        told = []
        for at, finding in enumerate(lookup.in_telling_order(self.results)):
            text = FindingText(finding, self.results)
            parts = [text.who, text.bounds] if at >= MAX_TOLD else []
            parts.append(text.cases_needed)
            if finding.unassessed and finding.worst:
                parts.append(f"Not compared: {words.listed(finding.unassessed, 2)}.")
            if any(parts):
                told.append((f"{text.heading}.", words.joined(*parts)))
        return told[:MAX_FURTHER_TOLD]

    @property
    def rates(self) -> ReportTable:
        labelled = self.results.scope.has_labels
        excerpts = rate_excerpts(self.results)
        rows = []
        for excerpt in excerpts:
            for group, rates in excerpt.rows:
                cells: list[Cell] = [words.grouping(excerpt.profile.grouping)]
                cells += [_name(group, excerpt.profile), words.clipped(rates.label, 24)]
                cells += [rates.selection, words.decimal(rates.impact_ratio, 3)]
                if labelled:
                    cells += [rates.tpr, rates.fpr, rates.precision]
                rows.append(Row(cells, "first" if group is excerpt.groups[0] else ""))
        headings = ["Grouping", "Group", "Outcome", "Selection rate", "Impact ratio"]
        if labelled:
            headings += ["True-positive rate", "False-positive rate", "Precision"]
        note = words.joined(
            "A rate of nobody (0/0) is undefined. Under 30 test cases, or 2%, a group is small."
            " These ratios are among all groups, with no factor allowed for.",
            more(len(rows) + sum(each.omitted for each in excerpts), len(rows), "rows"),
            more(len(self.results.scope.groupings), MAX_GROUPINGS, "groupings"),
        )
        return ReportTable("The submitted model’s rates", headings, rows, 3, note)

    @property
    def quality(self) -> ReportTable:
        groups = [(e.profile, g) for e in rate_excerpts(self.results) for g in e.groups]
        if not self.results.scope.has_labels:
            groups = []
        titles = {
            "calibration_error": "Calibration error",
            "auc": "AUC",
            "average_precision": "Average precision",
            "ndcg": "NDCG",
        }
        if ranked := self.results.rates[0].ranked_class:
            titles["average_precision"] += f" for {words.quoted(ranked)}"
        held = [name for name in titles if any(getattr(g, name) is not None for _, g in groups)]
        rows = [
            Row(
                [
                    words.grouping(profile.grouping),
                    _name(group, profile),
                    group.accuracy,
                    words.POINTS.span(group.accuracy.interval),
                    *(_quality(group, name) for name in held),
                ]
            )
            for profile, group in groups
        ]
        headings = ["Grouping", "Group", "Accuracy", "95% interval"]
        headings += [titles[name] for name in held]
        note = "" if self.results.model.has_scores else "Not every decision has a score."
        if not self.results.model.scores_are_probabilities:
            note = "The scores are not probabilities, so they have no calibration error."
        return ReportTable("Accuracy and score quality in each group", headings, rows, 2, note)

    @cached_property
    def calibration(self) -> Figure | None:
        from auditor.report.figures.intervals import by_group

        profile = FindingText(lookup.leading(self.results), self.results).profile
        table = records.rates(self.results, profile.grouping)
        groups = [group for group in table.groups if group.calibration] if table else []
        if not groups:
            return None
        lines = {
            words.group(group.group, profile): [
                (100 * e.score, 100 * e.observed)
                for e in group.calibration
                if e.count >= LEAST_BAND
            ]
            for group in sorted(groups, key=lambda group: -group.size)
        }
        outcome = self.results.scope.favourable
        scored = "the outcome decided" if outcome is None else words.quoted(outcome)
        labels = (f"Score for {scored} (%)", "Share truly so (%)")
        picture = by_group("How often each score comes true", lines, labels, [(0, 0), (100, 100)])
        caption = (
            f"Calibration by {words.grouping(profile.grouping)}, for up to four groups. Above the"
            " dotted line, the scores are too low. Bands of fewer than five cases are not drawn."
        )
        return Figure(picture, caption)
