"""The held-out cases of any task, and all that is found on them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from auditor.results.doubts import Doubt
from auditor.results.findings import Finding
from auditor.results.opinion import DefaultCriteria
from auditor.results.options import Effect
from auditor.results.periods import Trend
from auditor.results.record import Subject
from auditor.statistics.assess import assess, assess_with_parts, finding_of
from auditor.statistics.correcting import corrected_change, corrected_finding, is_clearly
from auditor.statistics.doubts import on_other_outputs
from auditor.statistics.intervals import Z
from auditor.statistics.population import SMALL_GROUP
from auditor.statistics.trend import trend
from auditor.tasks.cases import Cases, OutputsT
from auditor.tasks.requirement import Requirement

IN_SAMPLE = "under the paper’s protocol the mask saw the test labels, so no verdict is issued"


@dataclass(frozen=True, eq=False)
class Findings:
    """The `submitted` model's on each requirement, the `changed` systems', and those on `parts`.

    `share_not_cleared` is that of the people in any group that the first leave out.
    """

    submitted: list[Finding]
    changed: list[Finding]
    parts: list[Finding]
    share_not_cleared: float = 0

    @property
    def every(self) -> list[Finding]:
        """All of them, in the order of the results."""
        return [*self.submitted, *self.changed, *self.parts]

    def leading(self, *, pooled_first: bool = False) -> int:
        """Returns the position of the finding that leads page 1.

        That is a breach, or else one with a breach in a part, or else the first well supported.
        With `pooled_first`, each grouping has two findings, of which the second is the pooled one.
        """
        submitted = self.submitted
        places = list(range(len(submitted)))
        breaches = [at for at in places if submitted[at].verdict == "exceeds"]
        inside = [each.subject_matter for each in self.parts if each.verdict == "exceeds"]
        breaches += [at for at in places if submitted[at].subject_matter in inside and not breaches]
        breaches += [at for at in places if submitted[at].cancelling]
        if pooled_first:
            places.sort(key=lambda at: at % 2 == 0)
        assessed = [at for at in places if submitted[at].lead]
        supported = [at for at in [*breaches, *assessed] if _is_supported(submitted[at])]
        large_breaches = [at for at in breaches if at in supported]
        return [*large_breaches, *breaches, *supported, *assessed, 0][0]


def _is_supported(finding: Finding) -> bool:
    pair = finding.lead
    return pair is not None and min(pair.low_rate.total, pair.high_rate.total) >= SMALL_GROUP


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOutCases(Generic[OutputsT]):
    """`cases` measure the submitted model's `outputs`, and `remedy_cases` everything else.

    They differ where some of the cases also chose the remedy: in a log with no split, and with
    folds. `spreads` has a requirement's standard deviation over the calls of a random model, by
    its position. With `pooled_first`, each grouping has a second finding that pools the classes.
    `before_overrides` is what the scores alone would decide, where the recorded decisions differ.
    `as_recorded` is the owner's own call of a random model.
    """

    cases: Cases[OutputsT]
    remedy_cases: Cases[OutputsT]
    requirements: list[Requirement]
    outputs: OutputsT
    seed: int
    spreads: Mapping[int, float | None] = field(default_factory=dict)
    pooled_first: bool = False
    default_criteria: DefaultCriteria | None = None
    before_overrides: OutputsT | None = None
    has_stated_cutoff: bool = False  # or else `before_overrides` rests on one that was inferred
    as_recorded: OutputsT | None = None
    finalists: int = 1  # how many remedies were tested, for which every change's interval allows

    @property
    def primary(self) -> Requirement:
        """The first criterion under the first grouping."""
        return self.requirements[0]

    def cases_for(self, changed: OutputsT) -> Cases[OutputsT]:
        """Returns the cases that measure a changed system."""
        return self.remedy_cases

    def cases_given(self, outputs: OutputsT) -> Cases[OutputsT]:
        """Returns the cases that other outputs of the submitted model are for."""
        return self.cases

    def findings(
        self, changed: Mapping[Subject, OutputsT], in_sample: Collection[Subject] = ()
    ) -> Findings:
        """Returns every finding. The systems that were fitted `in_sample` get no verdict."""
        submitted = []
        parts = []
        for at, each in enumerate(self.requirements):
            rows = self.cases.rows(self.outputs, each)
            about = (each.grouping.key, each.criterion)
            whole, own = assess_with_parts(rows, *about, self.spreads.get(at))
            for name, outputs in self._other_outputs.items():
                if not any(found.verdict == "exceeds" for found in (whole, *own)):
                    whole, breaches = self._beside(whole, each, name, outputs)
                    own = own + breaches
            submitted.append(whole)
            parts += own
        parts.sort(key=lambda each: each.period is None or each.is_of_other_outputs)
        others = self.changed_findings(changed, in_sample)
        return Findings(submitted, others, parts, self._share_not_cleared(submitted))

    def changed_findings(
        self, changed: Mapping[Subject, OutputsT], in_sample: Collection[Subject]
    ) -> list[Finding]:
        """Returns each changed system's finding on each requirement."""
        return [
            self._without_verdict(outputs, each, subject)
            if subject in in_sample
            else self.changed_finding(outputs, each, subject)
            for subject, outputs in changed.items()
            for each in self.requirements
        ]

    @property
    def _other_outputs(self) -> dict[str, OutputsT]:
        """What else the model gave the same cases, by the field of `Finding` that says so."""
        every = {"before_overrides": self.before_overrides, "as_recorded": self.as_recorded}
        return {name: outputs for name, outputs in every.items() if outputs is not None}

    def _beside(
        self, whole: Finding, requirement: Requirement, name: str, outputs: OutputsT
    ) -> tuple[Finding, list[Finding]]:
        """Returns the finding, which passes only if these outputs do, and any breach by them."""
        if whole.value is None:
            return whole, []
        cases = self.cases_given(outputs)
        rows = cases.rows(outputs, requirement)
        other, inside = assess_with_parts(rows, whole.grouping, requirement.criterion)
        breach = next((each for each in (other, *inside) if each.verdict == "exceeds"), None)
        is_recorded = name == "as_recorded"
        update: dict[str, object] = {}
        is_worse = False
        if cases is self.cases:
            named = {each.group: each for each in (*other.not_cleared, *whole.not_cleared)}
            update["not_cleared"] = list(named.values())
            ours = requirement.measure.as_gap(whole.value)
            theirs = ours if other.value is None else requirement.measure.as_gap(other.value)
            is_wider = ours < theirs if is_recorded else ours <= requirement.allowed_gap < theirs
            is_worse = whole.verdict == "within" or is_wider
        elif other.interval:  # a sample may be too small to pass by itself
            least = requirement.measure.as_interval(other.interval)[0]
            is_wider = least > requirement.measure.as_gap(whole.value)
            is_worse = is_wider or self._is_clearly_worse(cases, outputs, requirement)
        if breach or (is_worse and other.verdict != "within"):
            doubt = on_other_outputs(name, (breach or other).value)
            update |= {"doubts": [*whole.doubts, doubt], "verdict": "inconclusive"}
        is_the_owners = self.has_stated_cutoff or is_recorded
        marked = [breach.model_copy(update={name: True})] if breach and is_the_owners else []
        return whole.model_copy(update=update), marked

    def _is_clearly_worse(
        self, cases: Cases[OutputsT], outputs: OutputsT, requirement: Requirement
    ) -> bool:
        """Returns whether their gap is wider than that of the audit's own on the same cases."""
        before, after = (cases.estimator(each, requirement) for each in (self.outputs, outputs))
        change = after.change_from(before, self.seed) if before.pairs and after.pairs else None
        return is_clearly(change, -1 if requirement.measure.is_ratio else 1)

    def _share_not_cleared(self, submitted: list[Finding]) -> float:
        """A recommender's users and items each have a share, and the larger counts."""
        flags: dict[bool, np.ndarray] = {}
        weights = {}
        for requirement, finding in zip(self.requirements, submitted, strict=True):
            if not finding.not_cleared:
                continue
            rows = self.cases.rows(self.outputs, requirement).kept()
            own = sum(rows.membership(rows.names.index(each.group)) for each in finding.not_cleared)
            side = requirement.measure.of_items
            flags[side] = np.maximum(flags.get(side, 0), own)
            weights[side] = rows.weight
        return max((float(np.average(flags[at], weights=weights[at])) for at in flags), default=0)

    def _without_verdict(
        self, outputs: OutputsT, requirement: Requirement, subject: Subject
    ) -> Finding:
        estimator = self.cases_for(outputs).estimator(outputs, requirement)
        about = (requirement.grouping.key, requirement.criterion, subject)
        return finding_of(estimator, *about, [], reason=IN_SAMPLE)

    def beside_chance(self, findings: Findings) -> Findings:
        """Returns the findings, each of the submitted model's with its value by chance alone."""
        submitted = []
        for requirement, finding in zip(self.requirements, findings.submitted, strict=True):
            estimator = self.cases.estimator(self.outputs, requirement)
            if finding.not_cleared:
                rows = estimator.everyone.leaving_out([each.group for each in finding.not_cleared])
                estimator = estimator.on(rows)
            chance = None if finding.value is None else estimator.by_chance(self.seed)
            submitted.append(finding.model_copy(update={"chance": chance}))
        return replace(findings, submitted=submitted)

    def changed_finding(
        self, outputs: OutputsT, requirement: Requirement, subject: Subject = "recommended"
    ) -> Finding:
        """Returns a changed system's finding, with its paired change from the submitted model."""
        cases = self.cases_for(outputs)
        finding = cases.finding(outputs, requirement, subject)
        if finding.value is None:
            return finding
        if finding.verdict == "within" and (unseen := self._unseen_by(cases, requirement)):
            finding = finding.model_copy(update={"doubts": unseen, "verdict": "inconclusive"})
        before, after = (cases.estimator(each, requirement) for each in (self.outputs, outputs))
        finding = finding.model_copy(update={"change": after.change_from(before, self.seed)})
        return corrected_finding(finding, self.finalists if subject == "recommended" else 1)

    def _unseen_by(self, cases: Cases[OutputsT], requirement: Requirement) -> list[Doubt]:
        """Cases that are too few to show a part's gap cannot show that a change has closed it."""
        if cases is self.cases:
            return []
        hidden, seen = (
            [doubt for doubt in found.doubts if doubt.kind == "pooled_breach"]
            for found in (each.finding(self.outputs, requirement) for each in (self.cases, cases))
        )
        return [
            Doubt(kind="not_compared", division=each.division, names=each.names)
            for each in hidden
            if each.division not in {own.division for own in seen}
        ]

    def effects(
        self, changed: Mapping[str, OutputsT], requirement: Requirement
    ) -> dict[str, Effect]:
        """Returns what each of some outputs does to one requirement, to quality and to people."""
        cases = self.remedy_cases
        before = cases.finding(self.outputs, requirement)
        found = {}
        for name, outputs in changed.items():
            is_same = outputs is self.outputs
            change = None if is_same else cases.quality_change(self.outputs, outputs, self.seed)
            found[name] = Effect(
                **dict(cases.price(self.outputs, outputs, requirement)),
                before=before,
                after=before if is_same else self.changed_finding(outputs, requirement),
                quality=cases.quality(outputs),
                quality_change=corrected_change(change, self.finalists),
            )
        return found

    def trend(self, requirement: Requirement, finding: Finding) -> Trend | None:
        """Returns how the leading comparison moves over the periods or, if steady, another."""
        rows = self.cases.rows(self.outputs, requirement)
        if rows.periods is None:
            return None
        periods = {name: rows.in_period(at).kept() for at, name in enumerate(rows.period_names)}
        leading = trend(periods, requirement.measure, finding.lead)
        if leading.changed or finding.comparisons < 2:
            return leading
        found = [assess(each, finding.grouping, requirement.criterion) for each in periods.values()]
        decisive = [each.decisive for each in found if each.decisive]
        pairs = {(each.kind, each.label, each.low, each.high): each for each in decisive}
        others = [
            trend(periods, requirement.measure, pair, finding.comparisons)
            for pair in pairs.values()
        ]
        changed = [each for each in others if each.changed]
        return min(changed, key=lambda each: each.p_value or 0, default=leading)


HeldOutT = TypeVar("HeldOutT", bound=HeldOutCases)


def spreads_over(
    calls: list[OutputsT], cases: Cases[OutputsT], requirements: list[Requirement]
) -> dict[int, float | None]:
    """Returns each requirement's standard deviation over several calls of a random model.

    It is at least so large that the first call's interval holds every other call's value.
    """
    found: dict[int, float | None] = {}
    for at, each in enumerate(requirements if len(calls) > 1 else ()):
        estimates = [cases.estimator(outputs, each).estimate for outputs in calls]
        values = [estimate.value for estimate in estimates if estimate]
        found[at] = None
        if len(values) > 1:
            furthest = np.abs(np.subtract(values, values[0])).max()
            found[at] = float(max(np.std(values, ddof=1), furthest / Z))
    return found
