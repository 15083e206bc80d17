"""Page 1, in plain words. Each sentence must be true whatever the audit found."""

from functools import cached_property, partial

from auditor.report.nodes import records
from auditor.report.nodes.caveats import calibration_gap, failure, on_the_model
from auditor.report.nodes.finding_text import FindingText, compared
from auditor.report.nodes.harm import Harm
from auditor.report.nodes.page_one_options import PageOneOptions
from auditor.report.nodes.sections.affected import Affected
from auditor.report.nodes.sections.alternatives import AlternativesSection
from auditor.report.nodes.sections.causes import Why
from auditor.report.nodes.sections.periods import Periods
from auditor.report.nodes.sections.remedies import (
    Remedies,
    conditions,
    drawbacks,
    helped,
)
from auditor.report.nodes.sections.sensitivity import Robustness
from auditor.report.sections import account, number_of
from auditor.report.sections.advice import Advice
from auditor.report.sections.attributes import features_used, for_counsel, rows_picked
from auditor.report.sections.page import BASELINE, Page
from auditor.report.sections.paper import NO_OPTIONS, Bar, Particulars
from auditor.report.text import changes, lookup, words
from auditor.results.audit import Results
from auditor.results.causes import Causes

CUT_OFF = "The cut-off is the least score that gets an outcome."
VALIDATION = "Validation cases are set aside for choosing, and test cases for measuring."
FALSE_POSITIVE = "A false positive is an outcome given to a case that does not merit it."
LIMITATIONS = {
    "trained": BASELINE,
    "recorded": (
        "Only recorded outputs were supplied, so nothing here checks that they came from the model."
    ),
}
USUAL_LIMITATION = (
    "The findings hold for this graph, and take the recorded outcomes as true. Bias in those"
    " outcomes would not show."
)


def _accuracy(value: float | None) -> str | None:
    return None if value is None else f"Accuracy {words.percent(value)}"


class FrontPage(Page[Results]):
    """Page 1 of the report on a classifier."""

    finding_text = FindingText

    @property
    def failure(self) -> str | None:
        found = failure(self.results)
        return found and f"The model {found}"

    @property
    def quality(self) -> str | None:
        return _accuracy(self.results.model.accuracy.value)

    @cached_property
    def advice(self) -> Advice | None:
        results = self.results
        if (remedy := records.recommended(results)) is None:
            return None
        against = drawbacks(results)
        on_all = remedy.before.value == lookup.leading(results).value
        cost = words.joined(
            changes.effect(results, lookup.leading(results), remedy.after),
            changes.accuracy_effect(remedy.accuracy_change),
            helped(remedy, results),
            None if on_all else "The remedy was measured on the half that did not choose it.",
            None if against else "No side effect was found.",
        )
        return Advice(
            description=remedy.description,
            after=remedy.after,
            for_counsel=for_counsel(
                results.scope, remedy.remedy, reads_attribute=remedy.reads_attribute
            ),
            quality=_accuracy(remedy.accuracy),
            severity=remedy.severity,
            conditions=conditions(remedy),
            cost=cost,
            drawbacks=against,
        )

    @property
    def _particulars(self) -> Particulars:
        results = self.results
        text = FindingText(self.primary, results)
        harm = Harm.of(text)
        periods = Periods(results)
        over_time = periods.plot() if self.primary.period or periods.onset else None
        failed = any(each.verdict != "within" for each in (self.primary, lookup.leading(results)))
        gaps = (
            None
            if results.scope.has_labels
            else "No true outcomes were given, so errors are unknown.",
            self._left_out,
            features_used(results.scope),
        )
        options = partial(PageOneOptions(results).brief_table, whole_only=self.primary.is_part)
        return Particulars(
            harm=harm.sentences if harm else text.who,
            also=words.joined(self._since, self._worst_class),
            chart=harm.chart if harm else None,
            picture=over_time.picture if over_time else None,
            why=Why(results).in_brief if failed and harm else None,
            options=options() if failed else NO_OPTIONS,
            fewer_options=options(fewer_words=True) if failed else None,
            gaps=gaps,
        )

    @property
    def _worst_class(self) -> str | None:
        """Among several outcomes, the one with the widest gap, unless the page has told it."""
        if len(self.results.scope.classes) < 3:
            return None
        for finding in lookup.worst_first(lookup.findings(self.results)):
            pair = finding.worst
            if pair and pair.kind == "tpr" and pair != self.primary.lead:
                text = FindingText(finding, self.results)
                low, high = (words.in_100(1 - rate) for rate in compared(pair))
                counts = f"{pair.low_rate.total:,} and {pair.high_rate.total:,}"
                chance = f" With {counts} tested, that could be chance." * (
                    not finding.beyond_chance
                )
                return (
                    f"Each of the {len(self.results.scope.classes)} classes was also tested alone."
                    f" The gap is widest in class {words.quoted(pair.label, 30)}: the model gets"
                    f" {low} wrong among {text.members(pair.low)}, and {high} among"
                    f" {text.members(pair.high)}.{chance}"
                )
        return None

    @property
    def _since(self) -> str | None:
        breaches = lookup.breaches_inside(self.results, self.primary)
        if len(breaches) < 2:
            return None
        return f"The limit is breached in {lookup.when(self.results, breaches)}."

    @property
    def onset(self) -> str | None:
        return Periods(self.results).onset

    @property
    def _without_remedy(self) -> str:
        return Remedies(self.results).reason

    @property
    def _in_all_parts(self) -> str | None:
        found = lookup.hidden_breaches(self.results)
        alike = [each for each in found if each.worse_off == self.primary.worse_off]
        excesses = [FindingText(each, self.results).excess for each in alike]
        if len(excesses) > 1 and all(excesses):
            return f"Over {len(excesses)} such periods, that makes {sum(excesses):,}."
        return None

    @property
    def in_sample(self) -> bool:
        return records.in_sample(self.results)

    @property
    def on_the_model(self) -> list[str]:
        return on_the_model(self.results)

    @property
    def restriction(self) -> str | None:
        return rows_picked(self.results.scope)

    @property
    def bars(self) -> list[Bar]:
        """The two rates that the leading finding compares."""
        if (pair := self.primary.lead) is None:
            return []
        return [
            Bar(
                name=words.clipped(words.group(name, self._text.profile), 26),
                width=f"{100 * min(max(rate, 0), 1):.1f}",
                value=words.percent(rate),
            )
            for name, rate in zip((pair.low, pair.high), compared(pair), strict=True)
        ][:: -1 if self.primary.worse_off == pair.high else 1]

    @property
    def certainty(self) -> str:
        parts = [self._text.certainty, self._text.estimation]
        if not self.primary.is_part and (doubt := Robustness(self.results).doubt):
            parts.append(doubt)
        if self.results.scope.independent:
            parts.append(
                "Rows were taken as independent: if a person has several, the range is too narrow."
            )
        return words.joined(*parts)

    @property
    def why(self) -> str:
        causes = Why(self.results)
        split = isinstance(self.results.causes, Causes)
        scope = (
            f"That is {lookup.overall(self.primary)} together."
            if self.primary.is_part and split
            else None
        )
        return words.joined(causes.lead, causes.foremost, scope)

    @property
    def other_findings(self) -> str | None:
        results = self.results
        parts: list[str | None] = [*self.other_verdicts]
        flagged = [FindingText(f, results) for f in lookup.findings(results) if f.below_four_fifths]
        if flagged:
            ratios = words.listed([f"{text.grouping} ({text.amount})" for text in flagged], 2)
            parts.append(f"The estimated ratio is below four-fifths by {ratios}.")
        parts += [
            Periods(results).news if not self.primary.period else Periods(results).movement,
            Affected(results).worst_slice,
            calibration_gap(results),
            AlternativesSection(results).option,
        ]
        model = results.model
        if model.no_better_than_commonest and not (model.useless or model.one_answer):
            parts.append(
                f"Always answering {words.quoted(model.commonest_class)} would be right for"
                f" {words.percent(model.commonest.value)}, and the model is right for"
                f" {words.percent(model.accuracy.value)}. Section {number_of('model')} shows"
                " how well it"
                " tells outcomes apart."
            )
        return words.joined(*parts) or None

    @property
    def not_assessed(self) -> str:
        results = self.results
        groupings = results.scope.groupings
        parts = [self.restriction, account.summary(results)]
        if missing := [*dict.fromkeys(r for f in lookup.findings(results) for r in f.unassessed)]:
            own = [reason for reason in missing if reason in self.primary.unassessed]
            parts.append(words.sentence(words.listed([*dict.fromkeys(own + missing)], 2)))
        if unknown := [
            f"{each.unknown_test:,} of unknown {words.grouping(each.grouping)}"
            for each in groupings
            if each.unknown_test and self.primary.population is None
        ]:
            parts.append(f"Test cases outside the comparison: {words.listed(unknown, 2)}.")
        periods = [f for f in lookup.alike(results, self.primary) if f.period]
        if self.status == "within" and (thin := sum(f.verdict != "within" for f in periods)):
            parts.append(
                f"Taken singly, {thin} of the {len(periods)} periods could not be cleared."
            )
        tables = [table for table in results.rates if table.subject == "submitted"]
        if small := [words.quoted(g.group) for table in tables for g in table.groups if g.small]:
            parts.append(f"Too small for firm conclusions: {words.listed(small, 2)}.")
        if pooled := [*{words.grouping(f.grouping): 0 for f in results.sensitivity.unpooled}]:
            section = number_of("sensitivity")
            parts.append(f"Values of {words.listed(pooled, 2)} were pooled; see section {section}.")
        covered = words.listed([words.grouping(each.grouping) for each in groupings], 4)
        return words.joined(*parts, f"No grouping other than {covered} was assessed.")

    @property
    def _limits(self) -> list[str | None]:
        scope = self.results.scope
        parts: list[str | None] = [LIMITATIONS.get(self.results.access, USUAL_LIMITATION)]
        if scope.is_log:
            parts.append("They are taken to have been made before the outcomes were known.")
        if scope.sample:
            parts.append(
                f"Causes and explanations rest on a random {scope.sample.test:,} test cases."
            )
        if not scope.has_labels:
            parts.insert(0, "No true outcomes were supplied, so errors could not be compared.")
        return parts

    @property
    def terms(self) -> str:
        """The few words that the page cannot do without."""
        results = self.results
        scored = results.scope.scored
        parts = ["A case is one thing that the model decides on, such as a customer."]
        if scored:
            parts = [f"A case is one {words.clipped(scored)}."]
        if results.scope.edges:
            usual = "A link is a connection in the data, which the model also looks at."
            parts.append(self._link(usual))
        remedy = records.recommended(results)
        on_cut_off = results.sensitivity.cutoff and Robustness(results).doubt
        if on_cut_off or (remedy and remedy.remedy in ("cutoff", "group_cutoffs")):
            parts.append(CUT_OFF)
        if results.recommendation.tried and not remedy:
            parts.append(VALIDATION)
        if remedy and remedy.severity != "none" and remedy.accuracy is not None:
            parts.append(FALSE_POSITIVE)
        return words.joined(*parts, *self.other_criteria, "Points are percentage points.")
