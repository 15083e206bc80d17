"""Page 1 of the report on amounts, and what its templates see."""

from functools import cached_property

from auditor.report.amounts import body
from auditor.report.amounts.finding_text import AmountFinding, in_unit
from auditor.report.amounts.options import (
    AmountLinks,
    AmountRemedies,
    advised_option,
    path_figure,
    path_story,
)
from auditor.report.nodes.sections.periods import Periods
from auditor.report.sections.advice import Advice, unresolved
from auditor.report.sections.attributes import features_used, for_counsel, rows_picked
from auditor.report.sections.findings import EveryFinding
from auditor.report.sections.page import Page
from auditor.report.sections.paper import NO_OPTIONS, Particulars
from auditor.report.sections.task_report import TaskReport
from auditor.report.text import changes, lookup, words
from auditor.results.amounts import AmountExplanation, AmountPaths, AmountResults


def error_of(results: AmountResults) -> str:
    return in_unit(results).amount(results.model.error)


class AmountPage(Page[AmountResults]):
    finding_text = AmountFinding

    @property
    def quality(self) -> str | None:
        return (
            None if self.results.model.error is None else f"Average error {error_of(self.results)}"
        )

    @cached_property
    def advice(self) -> Advice | None:
        if (option := advised_option(self.results)) is None:
            return None
        return Advice(
            description=option.description,
            after=option.after,
            for_counsel=for_counsel(
                self.results.scope, option.remedy, reads_attribute=option.reads_attribute
            ),
            quality=None
            if option.error is None
            else f"Average error {in_unit(self.results).amount(option.error)}",
            cost=changes.effect(self.results, option.before, option.after),
            drawbacks=unresolved(self.results),
        )

    @property
    def onset(self) -> str | None:
        return Periods(self.results).onset

    @property
    def restriction(self) -> str | None:
        return rows_picked(self.results.scope)

    @property
    def why(self) -> str:
        return body.AmountCauses(self.results).lead

    @property
    def _particulars(self) -> Particulars:
        results = self.results
        text = AmountFinding(self.primary, results)
        over_time = Periods(results).plot() if self.primary.period or self.onset else None
        failed = any(each.verdict != "within" for each in (self.primary, lookup.leading(results)))
        unlabelled = (
            None
            if results.scope.has_labels
            else "No true amounts were given, so errors are unknown."
        )
        return Particulars(
            harm=text.who,
            chart=text.chart,
            picture=over_time.picture if over_time else None,
            why=body.AmountCauses(results).in_brief if failed and text.means else None,
            options=AmountRemedies(results).for_page_1 if failed else NO_OPTIONS,
            gaps=(unlabelled, self._left_out, features_used(results.scope)),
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
        *(body.AmountModelSection, body.AmountAffected, body.AmountCauses, AmountRemedies),
        *(
            AmountLinks,
            body.AmountActions,
            body.AmountScope,
            EveryFinding,
            Periods,
            body.AmountAppendix,
        ),
    ],
    names=lambda results: {
        "tell_amount": lambda found: explanation(results, found),
        "draw_amount": lambda case: path_figure(results, case),
    },
    quality_name="Average error",
    quality=error_of,
    changes=_changes,
    explanation=explanation,
    explanation_template="amount_node.html",
)
