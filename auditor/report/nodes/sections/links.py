"""Which links matter: one histogram of the mask's shift, its representatives, and one's paths."""

from dataclasses import replace
from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Section
from auditor.report.nodes import path_text, records
from auditor.report.nodes.harm import Decisions
from auditor.report.nodes.sections.shift import Shifted
from auditor.report.sections import number_of
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.explanations import PathExplanation
from auditor.results.record import Skipped

REPRESENTATIVES = 4


class LinksSection(Section[Results]):
    id = "links"

    @property
    def title(self) -> str:
        return f"What the {self.results.nouns.links} do"

    @property
    def applies(self) -> bool:
        mask = records.mask(self.results)
        return bool(mask and mask.removed and Shifted(self.results).applies)

    @property
    def lead(self) -> str:
        links = self.results.nouns.links
        if not self.results.scope.edges:
            return f"The data has no {links}."
        learnt = self.results.mitigation
        if isinstance(learnt, Skipped):
            return f"No {links} were hidden from the model to find out: {learnt.reason}."
        if not learnt.removed:
            return f"No way of hiding {links} that was tried clearly beat changing nothing."
        sample = self.results.scope.sample
        decision = f"{records.sampled(self.results)}test decision"
        total = f"sample’s {sample.links:,}" if sample else f"{self.results.scope.edges:,}"
        return (
            f"Hiding {learnt.removed:,} of the {total} {links} from the model"
            f" changes {words.count(learnt.decisions_changed, decision)}."
        )

    @property
    def introduction(self) -> str:
        return (
            f"The audit searched for the {self.results.nouns.links} that widen the gap, and"
            " hid them"
            " from the model. That list is called the mask. It shows what the gap leans on,"
            f" whichever option is advised. Sections {number_of('mitigation')} to"
            f" {number_of('paths')} have the rest."
        )

    @property
    def _harmed(self) -> str | None:
        """The worse-off group under the grouping that the mask was fitted for."""
        finding = lookup.leading(self.results)
        if finding.grouping != self.results.findings[0].grouping:
            finding = self.results.findings[0]
        return finding.worse_off or (finding.lead.low if finding.lead else None)

    @cached_property
    def histogram(self) -> Figure | None:
        from auditor.report.figures.shift import before_and_after

        results = self.results
        cells = [cell for own in Shifted(results).classes.values() for cell in own]
        if (
            cell := next(
                (each for each in cells if each.group == self._harmed), next(iter(cells), None)
            )
        ) is None:
            return None
        label = words.quoted(cell.label, 24)
        who = f"{words.cases(cell.group, results.scope.groupings[0])} whose outcome was {label}"
        was, now = (words.percent(each, 0) for each in (cell.mean_before, cell.mean_after))
        title = (
            f"With the mask, the mean score of these {results.nouns.cases} goes from {was} to {now}"
        )
        caption = (
            f"These are the {who}. The score is how sure the model is of that outcome, so further"
            " right is better. Each pair of bars counts those with such a score, before and after."
            " On the right are a few representatives, picked to move as everybody does."
        )
        axis = f"The model’s score for {label} (%)"
        return Figure(before_and_after(cell, title, axis, (0, 100), results.nouns.cases), caption)

    @property
    def representatives(self) -> ReportTable:
        return Shifted(self.results).extremes(REPRESENTATIVES)

    @cached_property
    def followed(self) -> PathExplanation | None:
        """Somebody in the harmed group whose decision changed, or else the nearest to that."""
        scope = self.results.scope

        def fitness(case: PathExplanation) -> tuple[bool, bool, bool, bool, float]:
            own = case.members[0]
            changed = own.decision != case.decision_after
            at = path_text.focus(case, scope)
            put_right = changed and case.decision_after == case.label
            harmed = own.group == self._harmed
            return (
                harmed and changed,
                put_right,
                case.label == scope.favourable,
                harmed,
                case.after[at] - case.before[at],
            )

        return max((each for each in self.results.paths if each.paths), key=fitness, default=None)

    @property
    def traced(self) -> list[tuple[str, PathExplanation]]:
        return [(f"One {self.results.nouns.case}", self.followed)] if self.followed else []

    @property
    def story(self) -> str | None:
        """What happened to the one who is followed, and through whom."""
        if (case := self.followed) is None:
            return None
        scope, nouns = self.results.scope, self.results.nouns
        decisions = Decisions(self.results)
        own = case.members[0]
        at = path_text.focus(case, scope)
        before, after = (words.percent(side[at], 0) for side in (case.before, case.after))
        outcome = f"had the outcome {words.quoted(case.label)}, and " if case.label else ""
        then = "is still" if own.decision == case.decision_after else "would be"
        name = f"{words.capital(nouns.case)} {words.node(case.node)}"
        top = max(case.paths, key=lambda path: abs(path_text.push(path, case, scope)))
        via = next((node for node in reversed(top.nodes) if node != case.node), None)
        main = f"The {nouns.case}’s own record now weighs differently, and that matters most."
        if member := next((each for each in case.members if each.node == via), None):
            judged = f", who is {decisions.given(member.decision)}" if member.decision else ""
            main = (
                "Of the routes drawn, the weightiest comes through"
                f" {words.node(member.node)}{judged}."
            )
        return (
            f"{name} ({words.group_in(scope, own.group)}) {outcome}was"
            f" {decisions.given(own.decision)}."
            f" With the mask, the score for {words.quoted(scope.classes[at])} goes from {before} to"
            f" {after}, and the {nouns.case} {then} {decisions.given(case.decision_after)}. {main}"
        )

    @property
    def diagram(self) -> Figure | None:
        from auditor.report.nodes.figures.diagrams import path_diagram

        if (case := self.followed) is None:
            return None
        nouns = self.results.nouns
        caption = (
            f"The {nouns.case} is in bold, and each line is one {nouns.link}. The model"
            " passes what it"
            " knows of the others along those lines, and the mask cuts the dashed ones. Fill shows"
            f" each one’s decision before. Section {number_of('paths')} sizes the numbered routes."
        )
        return Figure(
            replace(path_diagram(case, self.results.scope), alt=self.story or ""), caption
        )
