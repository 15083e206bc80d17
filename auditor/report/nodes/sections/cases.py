"""Single decisions: what would change one, what it rests on, and a like case decided otherwise."""

from auditor.report.layout.blocks import ReportTable, Row, Section, more
from auditor.report.nodes.harm import Decisions
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.causes import Edit, Flip, Flips
from auditor.results.explanations import Comparator, Counterfactual
from auditor.results.scope import GroupingProfile

MAX_DRAWN = 1
MAX_FLIPS = 10


def _change(edit: Edit) -> str:
    feature = words.quoted(words.column(edit.feature or ""))
    if edit.rises is not None:
        return f"{'raising' if edit.rises else 'lowering'} {feature}"
    return (
        f"changing {feature} from {words.significant(edit.was)} to {words.significant(edit.value)}"
    )


def _edits(edits: list[Edit]) -> str:
    others = [words.node(each.other or "") for each in edits if each.kind == "remove_link"]
    parts = [_change(each) for each in edits if each.kind == "set_feature"]
    if others:
        links = "link" if len(others) == 1 else "links"
        parts.append(f"removing its {links} to {words.listed(others, 5)}")
    return words.listed(parts, 5)


class CasesSection(Section[Results]):
    id = "cases"
    title = "Single decisions"

    @property
    def _flips(self) -> Flips | None:
        return self.results.flips if isinstance(self.results.flips, Flips) else None

    @property
    def _nodes(self) -> set[str]:
        flips = self._flips.cases if self._flips else []
        nodes = {case.node for case in flips}
        nodes |= {case.node for case in self.results.counterfactuals}
        return nodes | {case.node for case in self.results.comparators}

    @property
    def applies(self) -> bool:
        return bool(self._nodes)

    @property
    def lead(self) -> str:
        if not self.applies:
            reason = self.results.remarks.get("counterfactuals", "none was asked for")
            return f"No individual case was explained: {reason}."
        decisions = words.count(len(self._nodes), f"{self.kind} decision")
        return f"The audit looked into {decisions} of the submitted model."

    @property
    def kind(self) -> str:
        return "wrong" if self.results.scope.favourable is None else "adverse or wrong"

    def _group(self, name: str) -> str:
        return words.group(name, self._profile)

    @property
    def _profile(self) -> GroupingProfile:
        return words.profile_of(self.results.scope, lookup.leading(self.results).grouping)

    @property
    def way_out(self) -> str | None:
        """The first case that has a flip, and how many in each group have one."""
        if (flips := self._flips) is None or not flips.cases:
            return None
        found = next((case for case in flips.cases if case.edits), None)
        changes = words.count(flips.most_edits, "change")
        if not found and not any(each.found.count for each in flips.groups):
            return None
        story = None
        if found:
            story = (
                f"{words.capital(self.results.nouns.case)} {words.node(found.node)}"
                f" ({self._group(found.group)}) would be"
                f" {Decisions(self.results).given(found.wanted)} after {_edits(found.edits)}."
                " Its score would go"
                f" from {words.percent(found.score_before, 0)} to"
                f" {words.percent(found.score_after, 0)}."
            )
        shares = [
            f"{each.found.count:,} of {each.found.total:,} {words.cases(each.group, self._profile)}"
            for each in flips.groups
            if each.found.total
        ]
        rates = f"Of those tried, a way within {changes} was found for {words.listed(shares)}."
        return words.joined(story, rates if shares else None)

    def _flip(self, case: Flip) -> Row:
        changes = words.capital(_edits(case.edits))
        after = words.percent(case.score_after, 0)
        who = [words.node(case.node), self._group(case.group), words.clipped(case.wanted, 20)]
        return Row([*who, changes, words.percent(case.score_before, 0), after])

    @property
    def flips(self) -> ReportTable:
        flips = self._flips
        cases = [case for case in flips.cases if case.edits] if flips else []
        lengths = [
            f"{each.mean_length:.1f} for {words.cases(each.group, self._profile)}"
            for each in (flips.groups if flips else [])
            if each.mean_length is not None
        ]
        note = words.joined(
            "Each way shown was checked on the real model, and changes no attribute.",
            f"The mean number of changes is {words.listed(lengths)}." if lengths else None,
            *map(words.sentence, flips.notes if flips else []),
            more(len(cases), MAX_FLIPS, "cases"),
        )
        headings = ["Case", "Group", "Wanted", "The fewest changes found", "Score before", "After"]
        rows = [self._flip(case) for case in cases[:MAX_FLIPS]]
        return ReportTable("What would change the decision", headings, rows, 4, note)

    @property
    def no_flips(self) -> str | None:
        flips = self.results.flips
        if isinstance(flips, Flips):
            if not (stuck := sum(not case.edits for case in flips.cases)):
                return None
            return words.joined(
                f"For {stuck} of {words.count(len(flips.cases), 'case')}, no way to another"
                " decision was found.",
                *map(words.sentence, flips.notes if stuck == len(flips.cases) else []),
            )
        return f"No change that would alter a decision was sought: {flips.reason.rstrip('.')}."

    @property
    def subgraphs(self) -> list[Counterfactual]:
        found = sorted(self.results.counterfactuals, key=lambda case: case.explanation is None)
        return found[:MAX_DRAWN]

    @property
    def comparators(self) -> list[Comparator]:
        return sorted(self.results.comparators, key=lambda case: not case.sides)[:MAX_DRAWN]
