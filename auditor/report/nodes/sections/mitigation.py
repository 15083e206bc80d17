"""The paper's mask: every candidate and control, and who gains or loses by the chosen one."""

from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Row, Section, more
from auditor.report.nodes import effects, records
from auditor.report.nodes.finding_text import FindingText
from auditor.report.text import changes, words
from auditor.results.audit import Results
from auditor.results.mitigation import Mitigation, TradeOff

MAX_GROUPS = 12


class MaskSection(Section[Results]):
    id = "mitigation"
    title = "Mitigation by a mask"

    @property
    def applies(self) -> bool:
        return records.mask(self.results) is not None

    @property
    def _mask(self) -> Mitigation:
        assert isinstance(self.results.mitigation, Mitigation)
        return self.results.mitigation

    @property
    def _first(self) -> FindingText:
        return FindingText(self.results.findings[0], self.results)

    @property
    def lead(self) -> str:
        results = self.results
        mask = self.results.mitigation
        if not isinstance(mask, Mitigation):
            return f"Mitigation was not attempted: {mask.reason}."
        if not mask.removed:
            return (
                "On the validation cases, no mask within the accuracy budget clearly beat changing"
                " nothing, so nothing is changed."
            )
        sample = results.scope.sample
        share = words.percent(mask.removed / (sample.links if sample else results.scope.edges), 0)
        text = (
            f"The chosen mask removes {words.count(mask.removed, 'link')} "
            f"({share}{' of the sampled cases’' if sample else ''}) and changes "
            f"{words.count(mask.decisions_changed, records.sampled(results) + 'test decision')}."
        )
        after = results.primary("mitigated")
        if mask.protocol == "paper" or after is None:
            return f"{text} It saw the labels that it is scored on, so this is not evidence."
        effect = changes.effect(results, results.findings[0], after)
        return f"{text} For {self._first.title}, {words.small(effect)}"

    @property
    def method(self) -> str:
        """What the mask saw, and how it was chosen."""
        judges = "the validation cases"
        if records.in_sample(self.results):
            saw = "Here it was fitted to every true outcome, those of the test cases included."
            judges = "all labelled cases"
        elif self._mask.sees_test_nodes:
            saw = "It saw the test cases’ links, groups and scores, but never their true outcomes."
        else:
            saw = (
                "This criterion needs no outcomes, so the test and validation cases were left out"
                " of the fit; the mask still saw their links."
            )
        return (
            f"It aims at {self._first.title}. {saw} The choice was made on {judges}. Among"
            f" candidates that lose at most {words.points(self._mask.max_accuracy_loss)} of"
            " accuracy there, the best merit wins: the share by which the score gap falls, plus the"
            " share by which the decision gap falls. Within 0.02 of the best, the fewest removed"
            " links win."
        )

    def _candidate(self, number: int, each: TradeOff) -> Row:
        role = " (chosen)" if each.chosen else " (control)" if each.role == "control" else ""
        cells = [
            f"{number}. {each.name}{role}",
            words.whole(each.removed),
            words.decimal(each.merit) if each.within_budget else "over budget",
            words.percent(each.test.accuracy),
            self._first.scale.figure(each.test.primary),
            words.POINTS.figure(each.test.decision_gap),
            words.POINTS.figure(each.test.score_gap),
        ]
        return Row(cells, "chosen" if each.chosen else "")

    @property
    def candidates(self) -> ReportTable:
        first = self._first
        chance = self.results.chance
        in_sample = records.in_sample(self.results)
        rows = [self._candidate(*each) for each in enumerate(self._mask.trade_offs, 1)]
        if not in_sample and not self.results.scope.sample:  # the level is that of all test cases
            gaps = [words.POINTS.figure(gap) for gap in (chance.decision_gap, chance.score_gap)]
            level = first.scale.figure(first.finding.chance)
            rows.append(Row(["Groups shuffled (chance level)", "", "", "", level, *gaps], "first"))
        cases = (
            "all labelled cases (in-sample)"
            if in_sample
            else f"the {records.sampled(self.results)}test cases"
        )
        merit = "Merit" if in_sample else "Merit on validation"
        headings = ["Candidate", "Links removed", merit, "Accuracy", f"Primary {first.scale.noun}"]
        return ReportTable(
            f"Every candidate and control, measured on {cases} with the links really removed",
            [*headings, "Decision gap", "Score gap"],
            rows,
            note=(
                "Gaps are in points. The decision gap adds up the gaps in every rate that the"
                " criterion compares, and the score gap does the same for average scores. Controls"
                " cannot be chosen. Doubling the model’s confidence changes no decision, so it"
                " shows how far a score gap can fall with nobody better off. The paper’s comparison"
                " mask is a simpler rival from the study cited in the appendix."
            ),
        )

    @cached_property
    def plot(self) -> Figure:
        from auditor.report.figures.trade_off import Place, trade_off

        rows = enumerate(self._mask.trade_offs, 1)
        points: dict[str, Place] = {str(at): (e.test.primary, e.test.accuracy) for at, e in rows}
        title = "Accuracy against the gap, for each candidate and control"
        picture = trade_off(title, points, self._first.scale, ("Accuracy", words.percent))
        return Figure(picture, "Numbers are the table’s rows. Close points share a label.")

    @property
    def cost(self) -> str | None:
        """What the chosen mask does to accuracy, and what else it makes worse."""
        mask = self._mask
        if not mask.removed or records.in_sample(self.results):
            return None
        parts = [changes.accuracy_effect(mask.accuracy_change)]
        if -mask.accuracy_change.value > mask.max_accuracy_loss:
            parts.append(
                f"The estimated loss is over the {words.points(mask.max_accuracy_loss)} allowed."
            )
        parts += effects.side_effects(self.results, "mitigated")
        old = mask.trade_offs[0].test
        new = next(row.test for row in mask.trade_offs if row.chosen)
        closer = new.score_gap is not None and new.score_gap < 0.9 * (old.score_gap or 0)
        if closer and (new.decision_gap or 0) >= 0.95 * (old.decision_gap or 0):
            parts.append("The groups’ scores moved closer together, but their decisions did not.")
        return words.joined(*parts)

    @property
    def groups(self) -> ReportTable:
        found = self._mask.effects if self._mask.removed else []
        rows = [
            Row(
                [
                    words.group(each.group, self._first.profile),
                    *map(words.whole, (each.size, each.helped, each.harmed)),
                    words.percent(each.accuracy_before),
                    words.percent(each.accuracy_after),
                    words.percent(each.links_lost / each.links if each.links else None, 0),
                    words.whole(each.isolated),
                ]
            )
            for each in found[:MAX_GROUPS]
        ]
        headings = ["Group", "Test cases", "Helped: now right", "Harmed: now wrong"]
        headings += ["Accuracy before", "Accuracy after", "Links lost", "Left with no links"]
        note = words.joined(
            "The last two columns cover the own links of all a group’s"
            f" {records.sampled(self.results)}cases. A right decision is"
            " not always a welcome one. Every removed link is in evidence/removed_edges.csv.",
            more(len(found), MAX_GROUPS, "groups"),
        )
        return ReportTable(
            "Who the mask helps or harms, and whose links it removes", headings, rows, 1, note
        )

    @property
    def types(self) -> ReportTable:
        """Which types of link lose links, in a typed graph."""
        found = self._mask.removed_by_type if self._mask.removed else {}
        ranked = sorted(found.items(), key=lambda item: -item[1][0])
        rows = [
            Row(
                [
                    words.clipped(name),
                    words.whole(total),
                    words.whole(removed),
                    words.percent(removed / total if total else None),
                ]
            )
            for name, (removed, total) in ranked[:MAX_GROUPS]
        ]
        note = more(len(found), MAX_GROUPS, "types")
        return ReportTable(
            "The links removed, by type", ["Type", "Links", "Removed", "Share"], rows, 1, note
        )

    @property
    def notes(self) -> list[str]:
        return self._mask.notes
