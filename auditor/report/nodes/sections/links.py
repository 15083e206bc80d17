"""What the links do to a classifier's scores."""

from functools import cached_property

import numpy as np

from auditor.report.figures import marks
from auditor.report.figures.histograms import Panel, histograms
from auditor.report.layout.blocks import Figure, Marked
from auditor.report.nodes import path_text, records
from auditor.report.nodes.figures.scores import cutoff_of, path_diagram, score, score_axis
from auditor.report.nodes.harm import Decisions
from auditor.report.nodes.sections.shift import Shifted
from auditor.report.sections.links import LinksPage, Person, three_of
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.explanations import CellShift, PathExplanation, Representative, Shift
from auditor.results.record import Skipped


def _gain(case: Representative) -> float:
    """A decision that is put right or made wrong counts for more than any move of a score."""
    was, now = (each == case.label for each in (case.decision_before, case.decision_after))
    return 2 * (now - was) + case.after - case.before


class LinksSection(LinksPage[Results]):
    @property
    def applies(self) -> bool:
        mask = records.mask(self.results)
        return bool((self.advice or (mask and mask.removed)) and Shifted(self.results).applies)

    @property
    def shift(self) -> Shift | None:
        return self.results.shift if isinstance(self.results.shift, Shift) else None

    @property
    def lead(self) -> str:
        links = self.results.nouns.links
        if not self.results.scope.edges:
            return f"The data has no {links}."
        learnt = self.results.mitigation
        if advice := self.advice:
            removed, changed = advice.links_removed, advice.changed
        elif isinstance(learnt, Skipped):
            return f"No {links} were hidden from the model to find out: {learnt.reason}."
        else:
            removed, changed = learnt.removed, learnt.decisions_changed
        if not removed:
            return f"No way of hiding {links} that was tried clearly beat changing nothing."
        sample = self.results.scope.sample
        decision = f"{records.sampled(self.results)}test decision"
        total = f"sample’s {sample.links:,}" if sample else f"{self.results.scope.edges:,}"
        shown = self.option
        worse = f", {shown.made_wrong:,} for the worse" if shown.made_wrong else ""
        return (
            f"Hiding {removed:,} of the {total} {links} from the model"
            f" changes {words.count(changed, decision)}{worse * (shown.changed == changed)}."
        )

    @property
    def _harmed(self) -> str | None:
        """The worse-off group under the grouping that the mask was fitted for."""
        finding = lookup.leading(self.results)
        if finding.grouping != self.results.findings[0].grouping:
            finding = self.results.findings[0]
        return finding.worse_off or (finding.lead.low if finding.lead else None)

    @cached_property
    def _cells(self) -> list[CellShift]:
        """The harmed group and the largest other, among those with the main outcome."""
        cells = next(iter(Shifted(self.results).classes.values()), [])
        return sorted(cells, key=lambda each: (each.group != self._harmed, -each.size))[:2]

    def _wrong(self, cell: CellShift) -> list[float]:
        """Returns the shares of a cell that are decided wrongly, before and after, if known."""
        results = self.results
        if results.scope.sample:  # the rates are then of other cases
            buckets = len(cell.flow) * (cutoff_of(results, cell.label) or np.nan)
            if not np.isclose(buckets, np.round(buckets)):
                return []
            counts = (np.sum(cell.flow, axis=side)[: round(buckets)].sum() for side in (1, 0))
            return [count / cell.size for count in counts]
        grouping = results.findings[0].grouping
        right = [
            records.rate(results, grouping, subject, cell.group, "tpr", cell.label)
            for subject in ("submitted", "recommended" if self.advice else "mitigated")
        ]
        return [] if None in right else [1 - (each or 0) for each in right]

    @cached_property
    def histogram(self) -> tuple[str, Figure] | None:
        if not self._cells:
            return None
        results, first = self.results, self._cells[0]
        profile = results.scope.groupings[0]
        panels = [
            Panel.of(
                f"{words.capital(words.clipped(words.group(cell.group, profile), 38))}:"
                f" {cell.size:,} truly {words.quoted(cell.label, 14)}",
                cell.flow,
                ", then ".join(map(words.in_100, self._wrong(cell))),
            )
            for cell in self._cells
        ]
        who = words.cases(first.group, profile)
        finding = f"The average score of {who} goes from {score(first.mean_before)} to"
        finding += f" {score(first.mean_after)}"
        withheld = Decisions(results).withheld(first.label)
        if (wrong := self._wrong(first)) and wrong[0] != wrong[1]:
            how_many = "Fewer" if wrong[1] < wrong[0] else "More"
            finding = f"{how_many} {who} are then wrongly {withheld}"
            other = self._wrong(self._cells[-1])
            if other and wrong[1] < wrong[0] and other[1] >= other[0] + 0.01:
                finding += ", but more of the rest"
        caption = (
            f"Only {results.nouns.cases} whose outcome was {words.quoted(first.label, 24)} are"
            " drawn, so further right is better. Each bar is the share with such a score, on a"
            " stretched scale."
        )
        if wrong:
            caption += f" In orange is how many are {withheld}, before and after."
        alt = words.joined(f"{finding}.", *(f"{each.title}. {each.note}" for each in panels))
        picture = histograms(panels, score_axis(results, first.label), self.hidden, alt)
        return finding, Figure(picture, caption)

    @property
    def _scored(self) -> str | None:
        """Of two outcomes, the one whose score the whole page shows."""
        return self._cells[0].label if len(self.results.scope.classes) == 2 else None

    @property
    def marks(self) -> str:
        outcome = words.quoted(self._scored, 24) if self._scored else "each one’s true outcome"
        return f"The marks show the model’s score for {outcome}"

    @property
    def people(self) -> list[Person]:
        if not (self._cells and (shift := self.shift)):
            return []
        chosen = three_of(
            shift,
            (self._cells[0].label, self._cells[0].group),
            self.followed.node if self.followed else None,
            lambda each: (each.decision_before, each.decision_after),
            _gain,
        )
        return [self._person(*each) for each in chosen]

    def _person(self, case: Representative, stands_for: int) -> Person:
        results = self.results
        decisions = Decisions(results)
        tone, status = "neutral", ""
        if abs(_gain(case)) > 1:
            tone, status = ("remedy", "within") if _gain(case) > 0 else ("harm", "exceeds")
        label = self._scored or case.label
        before, after = (e if label == case.label else 1 - e for e in (case.before, case.after))
        scores = (score(before), score(after))
        alt = "Their score for {} goes from {} to {}.".format(words.quoted(label), *scores)
        cut = cutoff_of(results, label)
        was, now = (
            f"{'rightly' if each == case.label else 'wrongly'} {decisions.given(each)}"
            for each in (case.decision_before, case.decision_after)
        )
        return Person(
            f"{words.capital(results.nouns.case)} {words.node(case.node)}",
            stands_for,
            marks.move((before, after), scores, cut, tone, alt),
            f"One of the {words.cases(case.group, results.scope.groupings[0])} whose outcome was"
            f" {words.quoted(case.label, 24)}. Before: {was}.",
            Marked(f"After: {'still ' * (was == now)}{now}.", status),
        )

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
                bool(self._cells) and case.label == self._cells[0].label,
                harmed,
                case.after[at] - case.before[at],
            )

        return max((each for each in self.results.paths if each.paths), key=fitness, default=None)

    @property
    def diagram(self) -> tuple[str, Figure] | None:
        if (case := self.followed) is None:
            return None
        results = self.results
        at = path_text.focus(case, results.scope)
        finding = (
            f"Why {results.nouns.case} {words.node(case.node)}’s score for"
            f" {words.quoted(results.scope.classes[at], 24)} goes from"
            f" {score(case.before[at])} to {score(case.after[at])}"
        )
        adverse = Decisions(results).withheld(results.scope.favourable or results.scope.classes[at])
        caption = words.joined(
            f"Any neighbour that the model has {adverse} is orange. The bars share out the change,"
            " and only their sum is a score.",
            self.key,
            None if case.exact else words.APPROXIMATE,
        )
        return finding, Figure(path_diagram(case, results, f"{finding}."), caption)
