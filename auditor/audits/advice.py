"""The options and the advice, measured on held-out cases. Nothing here changes a choice."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np

from auditor.remedies.choice import Attempt
from auditor.remedies.search import Search
from auditor.results.findings import Finding
from auditor.results.options import Option
from auditor.results.record import Skipped
from auditor.results.remedies import NO_REMEDY, Objection, Recommendation
from auditor.statistics.estimator import Estimator
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentCases, DevelopmentT
from auditor.tasks.held_out import Findings, HeldOutCases, HeldOutT
from auditor.tasks.requirement import Requirement

CONTROL = "random_removal"


def options_of(
    search: Search[SystemT, DevelopmentT],
    development: DevelopmentT,
    held_out: HeldOutT,
    leading: int,
    with_side_effects: Callable[[Option, SystemT, SystemT, Requirement, HeldOutT], Option],
) -> tuple[dict[str, SystemT], dict[str, Option]]:
    """Returns the changed systems and the options, each by the name that `apply` knows it by.

    They are `none`, the advice, and each other candidate that changes what somebody is given.
    """
    requirement = _judged_by(development, held_out, leading)
    before = cast(SystemT, development.submitted.whole)
    attempts = {each.remedy.name: each for each in search.tried if each.development is development}
    attempts |= search.further
    systems = {name: each.applied for name, each in attempts.items()}
    for each in attempts.values():
        if control := each.remedy.control(each.applied, development):
            systems[CONTROL] = control
    systems = {
        name: system
        for name, system in systems.items()
        if held_out.remedy_cases.differ(held_out.outputs, system.outputs) or name == search.advised
    }
    outputs = {name: system.outputs for name, system in systems.items()}
    effects = held_out.effects({NO_REMEDY: held_out.outputs, **outputs}, requirement)
    options = {
        NO_REMEDY: Option(**dict(effects[NO_REMEDY]), remedy=NO_REMEDY, title="Change nothing")
    }
    for name, system in systems.items():
        measured = dict(effects[name], links_removed=system.links_removed)
        if name == CONTROL:
            title = "As many hidden at random"
            options[name] = Option(**measured, remedy=name, title=title, role="control")
            continue
        remedy, best = attempts[name].remedy, attempts[name].best
        option = Option(
            **measured,
            remedy=remedy.name,
            title=remedy.title,
            description=best.candidate.describe(system),
            role="remedy" if remedy.name in [e.name for e in search.eligible] else "comparison",
            ruled_out_by=best.objection,
            reads_attribute=best.candidate.reads_attribute,
            reads_features=remedy.reads_features,
            holds_for_new_cases=remedy.holds_for_new_cases,
        )
        options[name] = with_side_effects(option, before, system, requirement, held_out)
    return systems, options


def _judged_by(development: DevelopmentCases, held_out: HeldOutCases, leading: int) -> Requirement:
    """Returns the leading requirement or, if no remedy serves that, the first that one does."""
    served = [development.requirements.index(each) for each in development.served]
    return held_out.requirements[leading if leading in served or not served else served[0]]


def recommendation(
    search: Search[SystemT, DevelopmentT],
    development: DevelopmentT,
    held_out: HeldOutCases,
    findings: Findings,
    options: dict[str, Option],
) -> Recommendation:
    """Returns the choice that was made, and how the test goes against it."""
    tried = [each for each in search.tried if each.development is development]
    faults: list[Objection] = []
    if attempt := search.choice.attempt:
        after = [each for each in findings.changed if each.subject == "recommended"]
        faults += _faults_in_gaps(attempt, held_out, after)
        faults += _faults_in_cost(attempt, options[search.advised], options[NO_REMEDY])
    elif tried and search.eligible:
        for each, finding in zip(development.requirements, findings.submitted, strict=True):
            unseen = each in development.served and each not in development.breached
            if unseen and finding.verdict == "exceeds":
                faults.append(Objection(kind="unseen_breach", about=each.matter))
    return Recommendation(
        remedy=search.advised,
        grounds=search.choice.grounds,
        faults=faults,
        tried={each.remedy.name: len(each.trials) for each in tried},
        skipped={
            remedy.title: found.reason
            for remedy in search.eligible
            if isinstance(found := search.attempts[remedy.name], Skipped)
        },
    )


def _faults_in_gaps(
    attempt: Attempt, held_out: HeldOutCases, after: list[Finding]
) -> Iterator[Objection]:
    development = attempt.development
    cases = held_out.remedy_cases
    requirements = zip(held_out.requirements, development.requirements, after, strict=True)
    for each, judged, finding in requirements:
        was = cases.estimator(held_out.outputs, each)
        if not was.pairs or finding.value is None:
            continue
        gap, new_gap = map(each.measure.as_gap, (was.value(was.worst), finding.value))
        change = finding.change
        is_clear = change is not None and not change.interval[0] <= 0 <= change.interval[1]
        if judged in development.targets and new_gap >= gap:
            in_sum = _summed(cases.estimator(attempt.applied.outputs, each)) < _summed(was)
            yield Objection(
                kind="worst_no_narrower" if in_sum else "no_narrower", about=each.matter
            )
        elif new_gap > max(gap, each.allowed_gap) and (gap <= each.allowed_gap or is_clear):
            yield Objection(kind="worsens", about=each.matter, before=gap, after=new_gap)


def _summed(estimator: Estimator) -> float:
    """Returns the sum over the rates of each one's widest gap."""
    pairs = estimator.pairs
    return sum(pairs.gap[pairs.rate == rate].max() for rate in np.unique(pairs.rate))


def _faults_in_cost(attempt: Attempt, advised: Option, unchanged: Option) -> Iterator[Objection]:
    development = attempt.development
    if lost := attempt.remedy.judge(development).loses(unchanged.quality, advised.quality):
        yield lost
    serious = [each.name for each in advised.side_effects if each.severity == "serious"]
    if any(name.partition(":")[0] not in development.spec.remedies.accept for name in serious):
        yield Objection(kind="side_effect")
