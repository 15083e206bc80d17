"""The test of the finalists, and the options. Held-out cases only pass or fail a finalist."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, cast

from auditor.remedies.choice import NOTHING_FOUND, Attempt
from auditor.remedies.judge import Start
from auditor.remedies.search import NOT_CALLED_FOR, Search
from auditor.results.findings import Change
from auditor.results.options import Option
from auditor.results.record import Skipped
from auditor.results.remedies import NO_REMEDY, Grounds, GroundsKind, Objection, Recommendation
from auditor.statistics.correcting import corrected_change, is_clearly
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT
from auditor.tasks.held_out import Findings, HeldOutT
from auditor.tasks.requirement import Requirement

CONTROL = "random_removal"
RAN_NONE = (NOTHING_FOUND, NOT_CALLED_FOR)  # though it could have
# Adds to an option what its system moves, from before to after, given the budget.
SideEffects = Callable[[Option, SystemT, SystemT, Requirement, HeldOutT, float], Option]


@dataclass(frozen=True, eq=False)
class FinalTest(Generic[SystemT, DevelopmentT, HeldOutT]):
    """`held_out` allows for the number of finalists. `findings` are the submitted model's."""

    development: DevelopmentT
    held_out: HeldOutT
    findings: Findings
    leading: int
    with_side_effects: SideEffects[SystemT, HeldOutT]

    @classmethod
    def of(
        cls,
        development: DevelopmentT,
        held_out: HeldOutT,
        with_side_effects: SideEffects[SystemT, HeldOutT],
    ) -> Self:
        """Returns the test, with the findings that say whether a remedy is needed."""
        findings = held_out.beside_chance(held_out.findings({}))
        leading = findings.leading(pooled_first=held_out.pooled_first)
        return cls(development, held_out, findings, leading, with_side_effects)

    @property
    def calls_for_remedy(self) -> bool:
        """Whether any gap that a remedy could serve needs one."""
        return any(map(self._is_needed, self.development.served))

    def of_finalists(self, search: Search[SystemT, DevelopmentT]) -> Self:
        """Returns the test whose intervals allow for this search's finalists."""
        return replace(self, held_out=replace(self.held_out, finalists=len(search.finalists)))

    def advise(
        self, search: Search[SystemT, DevelopmentT]
    ) -> tuple[Search[SystemT, DevelopmentT], Recommendation]:
        """Returns the search with the first finalist that passes, if one is needed, and why."""
        development = self.development
        tried = [each for each in search.tried if each.development is development]
        failed = {}
        is_needed = search.finalists and self._is_needed(development.aim)
        for each in search.finalists if is_needed else ():
            if (fault := self._fault(each)) is None:
                search = replace(search, advice=each)
                break
            failed[each.remedy.name] = fault
        return search, Recommendation(
            remedy=search.advised,
            grounds=self._grounds(search, sum(len(each.trials) for each in tried)),
            finalists=[each.remedy.name for each in search.finalists],
            failed=failed,
            tried={each.remedy.name: len(each.trials) for each in tried},
            skipped={
                remedy.title_in(development.submitted.nouns): found.reason
                for remedy in search.eligible
                if isinstance(found := search.attempts[remedy.name], Skipped)
                if found is not NOT_CALLED_FOR
            },
        )

    def _place(self, requirement: Requirement) -> int:
        return self.development.requirements.index(requirement)

    def _is_needed(self, requirement: Requirement) -> bool:
        """Whether its finding is past the tolerance, by a gap that is too large to be chance."""
        finding = self.findings.submitted[self._place(requirement)]
        if finding.value is None or finding.interval is None:
            return False
        measure = requirement.measure
        is_real = measure.as_interval(finding.interval)[0] > 0
        return is_real and measure.as_gap(finding.value) > requirement.allowed_gap

    def _grounds(self, search: Search[SystemT, DevelopmentT], candidates: int) -> Grounds:
        development = self.development
        if not search.eligible:
            return Grounds(kind="not_asked")
        attempts = [search.attempts[each.name] for each in search.eligible]
        if not any(isinstance(each, Attempt) or each in RAN_NONE for each in attempts):
            return Grounds(kind="not_tried")
        if not (needing := list(filter(self._is_needed, development.served))):
            return Grounds(kind="no_need")
        if development.aim not in needing:
            return Grounds(kind="other_gap", about=[needing[0].matter])
        kind: GroundsKind = "none_passed" if search.finalists else "no_finalist"
        kind = "passed" if search.advice else kind
        return Grounds(kind=kind, about=[development.aim.matter], candidates=candidates)

    def _fault(self, finalist: Attempt[SystemT, DevelopmentT]) -> Objection | None:
        """Returns how it fails: with no proven gain, a loss past the budget, or a clear harm."""
        held_out = self.held_out
        outputs = finalist.applied.outputs
        aim = held_out.requirements[self._place(self.development.aim)]
        gain = corrected_change(self._change(outputs, aim), held_out.finalists)
        if not is_clearly(gain, 1 if aim.measure.is_ratio else -1):
            return Objection(kind="no_narrower", about=aim.matter)
        judge = finalist.remedy.judge(self.development)
        start = Start(held_out.remedy_cases, held_out.primary, held_out.outputs)
        if lost := judge.over_budget(start, outputs) or judge.loses_use(start, outputs):
            return lost
        others = (self._pushed(outputs, each) for each in held_out.requirements if each is not aim)
        if pushed := next(filter(None, others), None):
            return pushed
        accepted = self.development.spec.remedies.accept
        unchanged = self.findings.submitted[0]
        blank = Option(before=unchanged, after=unchanged, remedy="", title="")
        for each in dict.fromkeys([aim, self._judged_by]):
            for effect in self._with_side_effects(blank, finalist, each).side_effects:
                name = effect.name.partition(":")[0]
                if effect.severity == "serious" and name not in accepted:
                    return Objection(kind="side_effect", about=name)
        return None

    def _change(self, outputs: Any, requirement: Requirement) -> Change | None:
        held_out = self.held_out
        cases = held_out.remedy_cases
        was, now = (cases.estimator(each, requirement) for each in (held_out.outputs, outputs))
        return now.change_from(was, held_out.seed) if was.pairs and now.pairs else None

    def _pushed(self, outputs: Any, requirement: Requirement) -> Objection | None:
        """Returns how a criterion is left past its tolerance, and clearly worse than it was."""
        cases, measure = self.held_out.remedy_cases, requirement.measure
        was, now = (
            cases.estimator(e, requirement).estimate for e in (self.held_out.outputs, outputs)
        )
        if was is None or now is None:
            return Objection(kind="undefined", about=requirement.matter) if was else None
        before, after = measure.as_gap(was.value), measure.as_gap(now.value)
        if after <= max(before, requirement.allowed_gap):
            return None
        if not is_clearly(self._change(outputs, requirement), -1 if measure.is_ratio else 1):
            return None
        return Objection(kind="worsens", about=requirement.matter, before=before, after=after)

    @cached_property
    def _judged_by(self) -> Requirement:
        """The leading requirement or, if no remedy serves that, the first that one does."""
        served = list(map(self._place, self.development.served))
        is_served = self.leading in served or not served
        return self.held_out.requirements[self.leading if is_served else served[0]]

    def _with_side_effects(
        self, option: Option, attempt: Attempt[SystemT, DevelopmentT], requirement: Requirement
    ) -> Option:
        before = cast(SystemT, self.development.submitted.whole)
        budget = attempt.remedy.budget(self.development.spec)
        return self.with_side_effects(
            option, before, attempt.applied, requirement, self.held_out, budget
        )

    def options(
        self, search: Search[SystemT, DevelopmentT]
    ) -> tuple[dict[str, SystemT], dict[str, Option]]:
        """Returns the changed systems and the options, each by the name that `apply` knows it by.

        They are `none`, and each candidate that changes what somebody is given.
        """
        development, held_out = self.development, self.held_out
        attempts = {e.remedy.name: e for e in search.tried if e.development is development}
        attempts |= search.further
        systems = {name: each.applied for name, each in attempts.items()}
        for each in attempts.values():
            if control := each.remedy.control(each.applied, development):
                systems[CONTROL] = control
        systems = {
            name: system
            for name, system in systems.items()
            if held_out.remedy_cases.differ(held_out.outputs, system.outputs)
        }
        outputs = {name: system.outputs for name, system in systems.items()}
        effects = held_out.effects({NO_REMEDY: held_out.outputs, **outputs}, self._judged_by)
        unchanged = Option(**dict(effects[NO_REMEDY]), remedy=NO_REMEDY, title="Change nothing")
        options = {NO_REMEDY: unchanged}
        for name, system in systems.items():
            measured = dict(effects[name], links_removed=system.links_removed)
            if name == CONTROL:
                title = "Hide as many at random"
                options[name] = Option(**measured, remedy=name, title=title, role="control")
                continue
            remedy, best = attempts[name].remedy, attempts[name].best
            option = Option(
                **measured,
                remedy=remedy.name,
                title=best.candidate.new_title(system) or remedy.title_in(system.nouns),
                description=best.candidate.saved_under(name).describe(system),
                role="remedy" if remedy.name in [e.name for e in search.eligible] else "comparison",
                ruled_out_by=best.objection,
                reads_attribute=best.candidate.reads_attribute,
                reads_features=remedy.reads_features,
                holds_for_new_cases=remedy.holds_for_new_cases,
            )
            options[name] = self._with_side_effects(option, attempts[name], self._judged_by)
        return systems, options
