"""Page 1, in plain words. Each sentence must be true whatever the audit found."""

from auditor.report import account, effects, lookup, words
from auditor.report.advice import first_drawbacks, next_step
from auditor.report.caveats import calibration_gap, on_the_model
from auditor.report.findings import FindingText, compared
from auditor.report.headline import headline, status
from auditor.report.page import Bar, Card, Page, card_verdict, heading_of
from auditor.report.sections import number_of
from auditor.report.sections.affected import Affected
from auditor.report.sections.alternatives import Retraining
from auditor.report.sections.causes import Why
from auditor.report.sections.periods import Periods
from auditor.report.sections.remedies import (
    SEVERITY_STATUS,
    Remedies,
    conditions,
    drawbacks,
    helped,
    over_periods,
)
from auditor.report.sections.sensitivity import Robustness
from auditor.results.audit import Results
from auditor.results.causes import Causes
from auditor.results.findings import Finding

TERMS = {
    "cut-off": "The cut-off is the least score that gets an outcome.",
    "validation": "Validation cases are set aside for choosing, and test cases for measuring.",
    "false-positive": "A false positive is an outcome given to a case that does not merit it.",
}
LIMITATIONS = {
    "trained": "The audit trained this model itself, as a baseline. A model in use may differ.",
    "recorded": (
        "Only recorded outputs were supplied, so nothing here checks that they came from the model."
    ),
}
USUAL_LIMITATION = (
    "The findings hold for this graph, and take the recorded outcomes as true. Bias in those"
    " outcomes would not show."
)


class FrontPage(Page[Results]):
    """The answers that a reader with no background needs, in their order on the page."""

    @property
    def primary(self) -> Finding:
        """The finding that leads, or its latest breach in a part where the whole hides that."""
        return [lookup.leading(self.results), *lookup.hidden_breaches(self.results)][-1]

    @property
    def _when(self) -> str:
        return lookup.part(self.primary)

    @property
    def _overall(self) -> str:
        return "over all periods" if self.primary.period else "over all cases"

    @property
    def _text(self) -> FindingText:
        return FindingText(self.primary, self.results)

    @property
    def in_sample(self) -> bool:
        return lookup.in_sample(self.results)

    @property
    def status(self) -> str:
        """The verdict whose colour the page has: the worst of all."""
        return status(self.results)

    @property
    def headline(self) -> str:
        return headline(self.results)

    @property
    def cards(self) -> list[Card]:
        """The submitted model, and the same with the recommended remedy if there is one."""
        results = self.results
        verdict = card_verdict(self.status, self.primary)
        if results.model.useless or results.model.one_answer:
            verdict = "Not a pass: the model is not useful"
        accuracy = results.model.accuracy.value
        lines = self._card_lines(self.primary, accuracy)
        cards = [
            Card(
                heading_of(results.model.access),
                self.primary,
                accuracy,
                self.status,
                verdict,
                lines,
            )
        ]
        if remedy := lookup.recommended(results):
            after = [remedy.after, *lookup.findings(results, "recommended")]
            worst = lookup.worst(finding.verdict for finding in after)
            verdict = card_verdict(worst, remedy.after)
            marks = [worst, SEVERITY_STATUS[remedy.severity]]
            if self._when:
                marks.append("inconclusive")
                verdict += f" {self._overall}"
            if results.recommendation.contradiction:
                marks.append("exceeds")
                verdict = "Not confirmed by the test"
            elif remedy.severity != "none":
                kind = "a serious side effect" if remedy.severity == "serious" else "side effects"
                verdict += f", with {kind}"
            heading = "With the recommended remedy"
            lines = self._card_lines(remedy.after, remedy.accuracy)
            colour = lookup.worst(marks)
            cards.append(Card(heading, remedy.after, remedy.accuracy, colour, verdict, lines))
        return cards

    def _card_lines(self, finding: Finding, accuracy: float | None) -> list[str]:
        text = FindingText(finding, self.results)
        lines = []
        if finding.interval:
            noun = text.scale.noun.capitalize()
            when = f" in {self._when}" if finding.is_part else ""
            lines.append(f"{noun} by {text.grouping}{when}: {text.amount}")
            lines.append(f"Plausibly {text.span}{text.scale.unit}")
        own = lookup.findings(self.results, finding.subject)
        facts = [] if accuracy is None else [f"Accuracy {words.percent(accuracy)}"]
        if len(own) > 1 and not self._when:
            within = sum(each.verdict == "within" for each in own)
            facts.append(f"{within} of {len(own)} findings within tolerance")
        return [*lines, "; ".join(facts)] if facts else lines

    @property
    def on_the_model(self) -> list[str]:
        return on_the_model(self.results)

    @property
    def restriction(self) -> str | None:
        if (where := self.results.scope.where) is None:
            return None
        conditions = []
        for name, values in where.values.items():
            listed = words.listed([words.clipped(value, 24) for value in values], 3, "or")
            conditions.append(f"{words.clipped(name, 24)} is {listed}")
        rows = f"{where.rows:,} of {where.total:,}"
        return f"Only the rows where {words.listed(conditions)} were audited: {rows}."

    @property
    def who(self) -> str:
        if not self._when:
            return self._text.who
        whole = FindingText(lookup.leading(self.results), self.results)
        diluted = f"Averaged {self._overall}, the finding is {whole.verdict.lower()}"
        if whole.finding.value is not None:
            diluted += f", at {whole.amount}"
        told = [FindingText(f, self.results) for f in lookup.hidden_breaches(self.results)]
        excesses = [
            text.excess for text in told if text.finding.worse_off == self.primary.worse_off
        ]
        total = None
        if len(excesses) > 1 and all(excesses):
            total = f"Over {len(excesses)} such periods, that makes {sum(excesses):,}."
        return words.joined(self._text.who, total, f"{diluted}.")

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
    def breach(self) -> str | None:
        """Who the first breach is about, where the leading finding is not one."""
        found = [*lookup.findings(self.results), *lookup.breaches_in_parts(self.results)]
        breaches = [FindingText(f, self.results) for f in found if f.verdict == "exceeds"]
        if self.primary.verdict == "exceeds" or not breaches:
            return None
        first = breaches[0]
        return words.joined(f"{first.heading} exceeds its tolerance.", first.gist, first.people())

    @property
    def certainty(self) -> str:
        parts = [self._text.certainty]
        if not self._when and (doubt := Robustness(self.results).doubt):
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
        scope = f"That is {self._overall} together." if self._when and split else None
        return words.joined(causes.lead, causes.foremost, scope)

    @property
    def next_step(self) -> str:
        remedy = lookup.recommended(self.results)
        return next_step(
            self.results,
            self.status,
            remedy.description if remedy else None,
            serious=remedy is not None and remedy.severity == "serious",
            onset=Periods(self.results).onset,
            doubted=any(finding.doubts for finding in lookup.findings(self.results)),
            warned=bool(self.warnings),
        )

    @property
    def reason(self) -> str:
        """What goes with the advice: a remedy's conditions, or why there is no remedy."""
        advice = self.results.recommendation
        if remedy := lookup.recommended(self.results):
            named = None
            if self.results.model_faults():  # then the advice does not mention it
                named = f"The remedy in section {number_of('remedies')} does not replace that."
            return words.joined(
                named, advice.contradiction, conditions(remedy), over_periods(self.results)
            )
        if weighed := over_periods(self.results):
            return f"No remedy is recommended. {weighed}"
        return words.joined("No remedy is recommended.", Remedies(self.results).reason)

    @property
    def cost(self) -> str | None:
        """What the recommended remedy gains and costs on the test cases."""
        if (remedy := lookup.recommended(self.results)) is None:
            return None
        return words.joined(
            effects.effect(self.results, lookup.leading(self.results), remedy.after),
            effects.accuracy_effect(remedy.accuracy_change),
            helped(remedy, self.results),
            None if self.drawbacks else "No side effect was found.",
        )

    @property
    def drawbacks(self) -> list[str]:
        return first_drawbacks(drawbacks(self.results))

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
            Retraining(results).option,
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
    def limitation(self) -> str:
        scope = self.results.scope
        parts = [LIMITATIONS.get(self.results.model.access, USUAL_LIMITATION)]
        if scope.is_log:
            parts.append("They are taken to have been made before the outcomes were known.")
        if scope.sample:
            parts.append(
                f"Causes and explanations rest on a random {scope.sample.test:,} test cases."
            )
        if not scope.has_labels:
            parts.insert(0, "No true outcomes were supplied, so errors could not be compared.")
        if scope.synthetic:
            parts.insert(0, "The data is synthetic, so nothing here describes real people.")
        return words.joined(*parts)

    @property
    def terms(self) -> str:
        """The few words that the page cannot do without."""
        about = self.results.about
        link = None
        if self.results.scope.edges:
            link = "A link is a connection in the data, which the model also looks at."
            if about.link:
                link = f"What a link is: {words.sentence(words.clipped(about.link, 150))}"
        case = "A case is one thing that the model decides on, such as a customer."
        if scored := self.results.scope.scored:
            case = f"A case is one {words.clipped(scored)}."
        advice = words.joined(self.next_step, self.reason, self.certainty, *self.drawbacks)
        needed = [meaning for term, meaning in TERMS.items() if term in advice]
        return words.joined(
            case, link, *needed, *self.other_criteria, "Points are percentage points."
        )
