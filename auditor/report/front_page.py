"""Page 1, in plain words. Each sentence must be true whatever the audit found."""

from dataclasses import dataclass

from auditor.report import effects, verdicts, words
from auditor.report.caveats import caveats
from auditor.report.sections import Sections
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.record import Skipped, Subject


@dataclass(frozen=True)
class Card:
    heading: str
    finding: Finding | None
    accuracy: float | None
    status: str
    verdict: str


@dataclass(frozen=True)
class FrontPage:
    results: Results

    @property
    def primary(self) -> Finding:
        return self.results.findings[0]

    @property
    def in_sample(self) -> bool:
        mitigation = self.results.mitigation
        return isinstance(mitigation, Mitigation) and mitigation.protocol == "paper"

    def _others(self, *among: str) -> list[str]:
        submitted = [f for f in self.results.findings[1:] if f.subject == "submitted"]
        return [verdicts.title(finding) for finding in submitted if finding.verdict in among]

    @property
    def headline(self) -> str:
        model, finding, scope = self.results.model, self.primary, self.results.scope
        if model.no_better_than_commonest:
            return (
                "The model is no better than always answering"
                f" {words.quoted(model.commonest_class)}, so no result here counts as a pass."
            )
        subject = f"{words.noun(finding.metric)} by {words.grouping(finding.grouping)}"
        text = {
            "exceeds": f"The {subject} is outside the tolerance",
            "within": f"The {subject} is within the tolerance",
            "inconclusive": (
                f"The test data cannot show whether the {subject} is within the tolerance"
            ),
            "not_assessable": f"The {subject} could not be assessed",
        }[finding.verdict]
        breach = finding.decisive if finding.verdict == "exceeds" else None
        if breach and (worse := verdicts.worse_off(breach, scope)):
            disadvantaged = words.cases(worse, words.profile_of(scope, finding.grouping))
            text = f"The model disadvantages {disadvantaged} by more than the tolerance allows"
        if finding.verdict != "exceeds" and (failed := self._others("exceeds")):
            text += f"; {words.listed(failed, 1)} {'is' if len(failed) == 1 else 'are'} outside it"
        return text + "."

    @property
    def criterion(self) -> str:
        finding = self.primary
        origin = (
            "is the tool’s default, not the owner’s choice"
            if finding.default_tolerance
            else "was set for this audit"
        )
        return (
            f"The primary criterion is {words.METRICS[finding.metric].lower()}:"
            f" {words.MEANINGS[finding.metric]}. The tolerance, a {words.noun(finding.metric)} of"
            f" {words.tolerance(finding)}, {origin}."
        )

    @property
    def cards(self) -> list[Card]:
        results, mitigation, alternatives = (
            self.results,
            self.results.mitigation,
            self.results.alternatives,
        )

        def card(heading: str, finding: Finding | None, accuracy: float | None) -> Card:
            assert finding is not None
            useless = (accuracy or 0) <= (results.model.commonest.value or 0)
            if useless and finding.verdict == "within":
                return Card(
                    heading,
                    finding,
                    accuracy,
                    "inconclusive",
                    "Not a pass: no better than guessing",
                )
            return Card(
                heading, finding, accuracy, finding.verdict, words.VERDICTS[finding.verdict]
            )

        cards = [card("Submitted model", self.primary, results.model.accuracy.value)]
        if isinstance(mitigation, Mitigation) and not self.in_sample:
            chosen = next(row for row in mitigation.trade_offs if row.chosen)
            cards.append(
                card("Mitigated candidate", results.primary("mitigated"), chosen.test.accuracy)
            )
        else:
            status = "No verdict: in-sample" if self.in_sample else "Not attempted"
            cards.append(Card("Mitigated candidate", None, None, "not_assessable", status))
        if isinstance(alternatives, Alternatives) and alternatives.recommended:
            accuracy = alternatives.recommended.accuracy
            cards.append(card("Retrained alternative", results.primary("alternative"), accuracy))
        return cards

    @property
    def warnings(self) -> list[str]:
        return caveats(self.results)

    @property
    def who(self) -> str:
        return verdicts.who(self.primary, self.results.scope)

    @property
    def certainty(self) -> str:
        text = verdicts.certainty(self.primary, self.results.scope)
        tried = Sections(self.results).variations
        if other := sum(finding.verdict != self.primary.verdict for finding in tried):
            text += (
                f" The verdict differs under {other} of"
                f" {words.count(len(tried), 'other setting')} tried (section 4)."
            )
        return text

    @property
    def cost(self) -> str:
        results, mitigation = self.results, self.results.mitigation
        if not isinstance(mitigation, Mitigation):
            return f"Mitigation was not attempted: {mitigation.reason}."
        if self.in_sample:
            return (
                "This report cannot say. The mask saw the labels that it was scored on, so its"
                " figures are not evidence."
            )
        if not mitigation.removed:
            return (
                "Mitigation did not help. On the validation cases, no way of hiding links that was"
                " tried did better overall than changing nothing, within the accuracy budget."
            )
        after, moved = results.primary("mitigated"), mitigation.accuracy_change.value
        assert after is not None
        accuracy = f"{'raises' if moved > 0 else 'lowers'} accuracy by {words.points(abs(moved))}"
        if -moved > mitigation.max_accuracy_loss:
            accuracy += f", more than the {words.points(mitigation.max_accuracy_loss)} allowed"
        parts = [
            (
                f"Hiding {mitigation.removed:,} of the {results.scope.edges:,} links from the model"
                f" {accuracy if moved else 'leaves accuracy unchanged'}."
            ),
            effects.effect(self.primary, after),
        ]
        return " ".join(parts)

    @property
    def drawbacks(self) -> list[str]:
        mitigation = self.results.mitigation
        if not isinstance(mitigation, Mitigation) or self.in_sample or not mitigation.removed:
            return []
        notes = effects.side_effects(self.results, "mitigated")
        old, new = (
            next(r.test for r in mitigation.trade_offs if r.chosen is c) for c in (False, True)
        )
        scores_moved = (
            old.score_gap and new.score_gap is not None and new.score_gap < 0.9 * old.score_gap
        )
        if scores_moved and (new.decision_gap or 0) >= 0.95 * (old.decision_gap or 0):
            notes.append("The groups’ scores moved closer together, but their decisions did not.")
        return notes

    @property
    def retraining(self) -> str | None:
        if (after := self.results.primary("alternative")) is None:
            return None
        drawbacks = len(effects.side_effects(self.results, "alternative"))
        text = f"Retraining is the other route. {effects.effect(self.primary, after)}"
        return text + " It has side effects, which section 9 gives." * bool(drawbacks)

    @property
    def other_findings(self) -> str | None:
        shown = {"exceeds": 4, "inconclusive": 3, "not_assessable": 2, "within": 2}
        parts = [
            f"{words.VERDICTS[verdict]}: {words.listed(titles, limit)}."
            for verdict, limit in shown.items()
            if (titles := self._others(verdict))
        ]
        if flagged := [
            f"{words.grouping(f.grouping)} ({words.figure(f.value, f.metric)})"
            for f in self.results.findings
            if f.subject == "submitted" and f.below_four_fifths
        ]:
            parts.append(
                f"The estimated impact ratio is below four-fifths by {words.listed(flagged, 2)}."
            )
        return " ".join(parts) or None

    @property
    def not_assessed(self) -> str:
        results = self.results
        missing = list(
            dict.fromkeys(
                r for f in results.findings if f.subject == "submitted" for r in f.unassessed
            )
        )
        parts = [words.sentence(words.listed(missing, 1))] if missing else []
        if unknown := [
            f"{p.unknown_test:,} of unknown {words.grouping(p.grouping)}"
            for p in results.scope.groupings
            if p.unknown_test
        ]:
            parts.append(f"Test cases outside the comparison: {words.listed(unknown, 2)}.")
        if small := [
            words.quoted(g.group)
            for t in results.rates
            if t.subject == "submitted"
            for g in t.groups
            if g.small
        ]:
            parts.append(f"Too small for firm conclusions: {words.listed(small, 2)}.")
        if pooled := {words.grouping(f.grouping): 0 for f in results.sensitivity.unpooled}:
            parts.append(f"Values of {words.listed(list(pooled), 2)} were pooled; see section 4.")
        covered = words.listed(
            [words.grouping(each.grouping) for each in results.scope.groupings], 4
        )
        return " ".join([*parts, f"No grouping other than {covered} was examined."])

    @property
    def limitation(self) -> str:
        synthetic = "The data is synthetic, so nothing here describes real people. "
        return (
            synthetic * self.results.scope.synthetic
            + {
                "trained": (
                    "The audit trained this model itself, as a baseline. A model in production may"
                    " differ."
                ),
                "recorded": (
                    "Only recorded outputs were supplied, so nothing here shows why a gap arises,"
                    " or checks that they came from the model."
                ),
                "supplied": (
                    "The findings hold for this graph, and take the recorded outcomes as true."
                    " Bias in those outcomes would not show."
                ),
            }[self.results.model.access]
        )

    def _remedies(self) -> list[str]:
        """The candidates worth a look: useful, within their budgets, and better where it counts."""
        results, floor = self.results, self.results.model.commonest.value or 0
        candidates: dict[Subject, tuple[str, Mitigation | Alternatives | Skipped]] = {
            "mitigated": ("the mitigated candidate", results.mitigation),
            "alternative": ("the retrained alternative", results.alternatives),
        }
        return [
            name
            for subject, (name, record) in candidates.items()
            if not isinstance(record, Skipped)
            and record.accuracy_change
            and -record.accuracy_change.value <= record.max_accuracy_loss
            and (results.model.accuracy.value or 0) + record.accuracy_change.value > floor + 1e-9
            and effects.remedies(results, subject)
        ]

    @property
    def next_step(self) -> str:
        if self.results.model.no_better_than_commonest:
            return "Do not rely on this model. Improve it, then audit it again."
        if self.primary.verdict == "exceeds" or self._others("exceeds"):
            step = "The owner should resolve or justify what exceeds tolerance before sign-off."
            if remedies := self._remedies():
                step += (
                    f" Consider {' or '.join(remedies)}, with legal advice, because each case’s"
                    " group was used to build it."
                )
            return step
        if self.primary.verdict != "within" or self._others("inconclusive", "not_assessable"):
            return (
                "Do not record this as a pass. Obtain more labelled test cases and audit again, or"
                " have the owner accept the uncertainty in writing."
            )
        if self.warnings:
            return "Resolve the warning above before anyone signs section 10."
        return (
            "The owner and a reviewer can sign section 10. Audit again when the model or the graph"
            " changes."
        )
