"""Page 1 of the report on amounts, and what its templates see."""

from auditor.report.amounts import body
from auditor.report.amounts.finding_text import ASKS, AmountFinding, in_unit
from auditor.report.amounts.links import AmountLinks, path_figure, path_story
from auditor.report.nodes.sections.periods import Periods
from auditor.report.sections import account
from auditor.report.sections.attributes import features_used, rows_picked
from auditor.report.sections.finding_table import EveryFinding
from auditor.report.sections.front_page import FrontPage, Particulars
from auditor.report.sections.options import Column, Listed, Options
from auditor.report.sections.sign_off import SignOff
from auditor.report.sections.task_report import TaskReport
from auditor.report.text import lookup, words
from auditor.report.text.opinion import onset
from auditor.results.amounts import AmountExplanation, AmountPaths, AmountResults
from auditor.results.findings import Finding
from auditor.results.options import Option


def error_of(results: AmountResults) -> str:
    return in_unit(results).amount(results.model.error)


class AmountOptions(Options[AmountResults]):
    quality_name = "Average error"

    @property
    def quality_scale(self) -> words.ValueFormat:
        return in_unit(self.results)

    @property
    def _compared(self) -> AmountFinding:
        return AmountFinding(lookup.leading(self.results), self.results)

    def own_columns(self) -> list[Column]:
        text = self._compared
        columns = super().own_columns()
        surveyed = " (surveyed)" if text.profile.estimated else ""

        def moved(group: str) -> Column:
            return Column(
                f"Average change for {text.members(group)}{surveyed}",
                lambda each: self.quality_scale.amount(each.moves.get(group, 0), signed=True),
            )

        level = Column("Average for everybody", lambda each: self.quality(each.mean_amount))
        levels = [] if self.unchanged.mean_amount is None else [level]
        return [*map(moved, text.means), *levels, *columns]

    def own_drawbacks(self, advised: Option) -> list[str]:
        """Returns who loses on average, where it is known which way people want their amount."""
        text, side = self._compared, self.results.model.favourable
        losing = {"lower": 1, "higher": -1}.get(side or "", 0)
        return [
            f"On average, the amount for {text.members(group)} goes"
            f" {'up' if move > 0 else 'down'} by {self.quality(abs(move))}."
            for group in text.means
            if (move := advised.moves.get(group, 0)) * losing > 0
        ]

    def own_notes(self, shown: list[Listed]) -> list[str | None]:
        alike = f"The gap allows for {self.judged_by.strata}, and the averages do not."
        return [alike * bool(self.unchanged.before.given)]

    @property
    def frontier(self) -> tuple[list[tuple[float, float]], str]:
        found = self.results.frontier
        line = list(zip(found.values, found.costs, strict=True)) if found else []
        levelled = " The line levels the groups by a sum for each, and keeps the overall average."
        return line, "Lower is better." + levelled * bool(line)


class AmountPage(FrontPage[AmountResults]):
    finding_text = AmountFinding
    options = AmountOptions

    @property
    def failure(self) -> str:
        return "The model’s amounts are not shown to follow the true ones"

    @property
    def restriction(self) -> str | None:
        return rows_picked(self.results.scope)

    def asks(self, finding: Finding) -> str:
        return ASKS[finding.lead.kind] if finding.lead else ""

    @property
    def particulars(self) -> Particulars:
        results = self.results
        text = AmountFinding(self.primary, results)
        over_time = Periods(results).plot() if self.primary.period or onset(results) else None
        unlabelled = (
            None
            if results.scope.has_labels
            else "No true amounts were given, so errors are unknown."
        )
        return Particulars(
            who=text.who,
            heading=text.in_a_clause,
            chart=text.chart,
            picture=over_time.picture if over_time else None,
            why=body.AmountCauses(results).in_brief if self.has_causes and text.means else None,
            gaps=(unlabelled, account.briefly(results), features_used(results)),
        )


def explanation(results: AmountResults, found: AmountExplanation) -> str:
    money = in_unit(results).amount
    truth = "" if found.label is None else f", and the true amount is {money(found.label)}"
    opening = f"The model gives {results.nouns.case} {found.node} {money(found.amount)}{truth}."
    if isinstance(found.paths, AmountPaths):
        return words.joined(opening, path_story(results, found.paths))
    return f"{opening} No paths were traced: {found.paths.reason}."


def _changes(old: AmountResults, new: AmountResults) -> list[str]:
    if old.model.error is None and new.model.error is None:
        return []
    return [f"Average error: {error_of(old)} before, {error_of(new)} now."]


AMOUNT_REPORT = TaskReport(
    page=AmountPage,
    sections=[
        body.AmountModelSection,
        body.AmountAffected,
        body.AmountCauses,
        AmountLinks,
        SignOff,
        body.AmountScope,
        EveryFinding,
        Periods,
        body.AmountAppendix,
    ],
    names=lambda results: {
        "tell_amount": lambda found: explanation(results, found),
        "draw_amount": lambda case: path_figure(results, case),
    },
    quality=error_of,
    changes=_changes,
    explanation=explanation,
    explanation_template="amount_node.html",
)
