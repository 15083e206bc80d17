"""Findings and rates, all on held-out cases."""

from dataclasses import replace

import numpy as np

from auditor.models.model import Outputs
from auditor.results.doubts import Doubt
from auditor.results.findings import Change, Finding, GroupingRates
from auditor.results.periods import Trend
from auditor.results.record import Subject
from auditor.statistics import paired
from auditor.statistics.gaps import criterion_by_chance, criterion_value
from auditor.statistics.pooling import stratum_names
from auditor.statistics.population import SMALL_GROUP
from auditor.statistics.ranking import rarer_class
from auditor.statistics.rates import group_rates
from auditor.statistics.trend import trend
from auditor.statistics.verdicts import doubted, finding_of
from auditor.tasks.nodes.cohort import Cohort, Requirement
from auditor.tasks.nodes.held_out import HeldOut

IN_SAMPLE = "under the paper’s protocol the mask saw the test labels, so no verdict is issued"


def finding_on(
    cases: Cohort,
    outputs: Outputs,
    requirement: Requirement,
    subject: Subject = "submitted",
    *,
    looks: int = 1,
    spread: float | None = None,
) -> Finding:
    """One requirement's finding for these outputs."""
    return requirement.assess(cases.everyone(outputs, requirement), subject, looks, spread)


def submitted_findings(held_out: HeldOut) -> list[Finding]:
    """The submitted model's finding on each requirement, beside its level by chance."""
    findings = []
    for each in held_out.requirements:
        finding = finding_on(held_out.cases, held_out.outputs, each, spread=_spread(held_out, each))
        if finding.value is not None and not each.compares_means:
            sample = held_out.cases.sample(held_out.outputs, each)
            chance = criterion_by_chance(sample, each.measure, held_out.seed)
            finding = finding.model_copy(update={"chance": chance})
        findings.append(finding)
    return findings


def _spread(held_out: HeldOut, requirement: Requirement) -> float | None:
    """The standard deviation of the criterion over calls of a random model."""
    if not held_out.repeats:
        return None
    calls = [held_out.outputs, *held_out.repeats]
    values = [
        criterion_value(held_out.cases.sample(o, requirement), requirement.measure) for o in calls
    ]
    defined = [value for value in values if value is not None]
    return float(np.std(defined, ddof=1)) if len(defined) > 1 else None


def changed_finding(
    held_out: HeldOut, outputs: Outputs, requirement: Requirement, subject: Subject
) -> Finding:
    """A changed system's finding, with its paired change from the submitted model."""
    cases = held_out.cases_for(outputs)
    finding = finding_on(cases, outputs, requirement, subject)
    if finding.value is None:
        return finding
    before = cases.sample(held_out.outputs, requirement)
    after = cases.sample(outputs, requirement)
    change = requirement.change(before, after, held_out.seed)
    return finding.model_copy(update={"change": change})


def accuracy_change(held_out: HeldOut, before: Outputs, after: Outputs) -> Change | None:
    """The paired change in accuracy, on the cases that measure remedies."""
    was, now = (held_out.remedy_cases.sample(each, held_out.primary) for each in (before, after))
    return paired.accuracy_change(was, now, held_out.seed)


def changed_findings(
    held_out: HeldOut,
    submitted: list[Finding],
    changed: dict[Subject, Outputs],
    *,
    mask_in_sample: bool,
) -> list[Finding]:
    """Each changed system's findings. With no remedy, the recommended ones are the submitted."""
    findings = []
    for subject, outputs in changed.items():
        for each in held_out.requirements:
            if subject == "mitigated" and mask_in_sample:
                population = finding_on(held_out.cases_for(outputs), outputs, each).population
                assert population is not None
                about = (each.grouping.key, each.criterion, subject, population)
                findings.append(finding_of(*about, [], reason=IN_SAMPLE))
            else:
                findings.append(changed_finding(held_out, outputs, each, subject))
    if "recommended" not in changed:
        findings += [each.model_copy(update={"subject": "recommended"}) for each in submitted]
    return findings


def with_parts(held_out: HeldOut, submitted: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The submitted model's findings, and those inside them.

    Those are one for each period, and one for each breach that a stratum or a pooled value hides.
    A finding with a breach inside it is never a pass.
    """
    periods = held_out.by_period()
    wholes = []
    in_periods = []
    hidden = []
    for requirement, whole in zip(held_out.requirements, submitted, strict=True):
        own = [
            finding_on(cases, held_out.outputs, requirement, looks=len(periods)).model_copy(
                update={"period": name}
            )
            for name, cases in periods.items()
        ]
        inside = [] if whole.verdict == "exceeds" else _inside(held_out, requirement, whole)
        breaches = [each for each in inside if each.verdict == "exceeds"]
        wholes.append(_with_breaches(whole, [*own, *breaches]))
        in_periods += own
        hidden += breaches
    return wholes, in_periods + hidden


def _inside(held_out: HeldOut, requirement: Requirement, whole: Finding) -> list[Finding]:
    """The findings on the values that `protected` pooled, and on the strata that stand out."""
    found = []
    if unpooled := requirement.grouping.unpooled:
        apart = replace(requirement, grouping=unpooled)
        finding = finding_on(held_out.cases, held_out.outputs, apart)
        found.append(finding.model_copy(update={"unpooled": True}))
    standing_out = [
        name for each in whole.doubts if each.division == "stratum" for name in each.names
    ]
    if not standing_out:
        return found
    everyone = held_out.cases.everyone(held_out.outputs, requirement)
    names = stratum_names(everyone)
    for name in standing_out:
        own = everyone.setting_aside(
            np.asarray(everyone.strata) != names.index(name), "other_stratum"
        )
        alone = replace(own, strata=None)
        finding = requirement.assess(alone, looks=len(names))
        found.append(finding.model_copy(update={"stratum": name}))
    return found


def _with_breaches(whole: Finding, parts: list[Finding]) -> Finding:
    """A part that is shown to exceed raises a doubt, even if it does not stand out."""
    breaches = [each for each in parts if each.verdict == "exceeds"]
    if whole.verdict != "within" or not breaches:
        return whole
    first = breaches[0]
    if first.period or first.lead is None:
        doubt = Doubt(kind="pooled_breach", division="period", names=[first.period or ""])
    else:
        doubt = Doubt(
            kind="pooled_breach", division="group", names=[first.lead.low, first.lead.high]
        )
    return doubted(whole, [doubt.model_copy(update={"value": first.value})])


def trend_of(held_out: HeldOut, requirement: Requirement, finding: Finding) -> Trend | None:
    """How the finding's leading comparison moves over the periods or, if it is steady, another."""
    periods = held_out.by_period()
    if not periods:
        return None
    samples = {name: cases.sample(held_out.outputs, requirement) for name, cases in periods.items()}
    leading = trend(samples, requirement.signed_gap, finding.lead)
    if leading.changed or finding.comparisons < 2:
        return leading
    found = [finding_on(cases, held_out.outputs, requirement) for cases in periods.values()]
    pairs = {
        (each.kind, each.label, each.low, each.high): each for f in found if (each := f.decisive)
    }
    others = (
        trend(samples, requirement.signed_gap, pair, finding.comparisons) for pair in pairs.values()
    )
    return min(
        (each for each in others if each.changed),
        key=lambda each: each.p_value or 0,
        default=leading,
    )


def rates(held_out: HeldOut, changed: dict[Subject, Outputs]) -> list[GroupingRates]:
    """Every group's rates, for the submitted model and each changed system."""
    by_grouping = {id(each.grouping): replace(each, strata=None) for each in held_out.requirements}

    def tables(subject: Subject, cases: Cohort, outputs: Outputs) -> list[GroupingRates]:
        return [
            GroupingRates(
                grouping=each.grouping.key,
                subject=subject,
                groups=group_rates(sample),
                ranked_class=None
                if (rarer := rarer_class(sample)) is None
                else cases.classes[rarer],
            )
            for each in by_grouping.values()
            for sample in [cases.sample(outputs, each)]
        ]

    submitted = tables("submitted", held_out.cases, held_out.outputs)
    found = list(submitted)
    for subject, outputs in changed.items():
        found += tables(subject, held_out.cases_for(outputs), outputs)
    if "recommended" not in changed:
        found += [each.model_copy(update={"subject": "recommended"}) for each in submitted]
    return found


def leading(submitted: list[Finding], parts: list[Finding], *, pooled_first: bool = False) -> int:
    """The position of the finding that leads page 1.

    That is a breach, or else one with a breach among its `parts`, or the first well supported.

    With `pooled_first`, each grouping has two findings, of which the second is the pooled one.
    """
    places = list(range(len(submitted)))
    breaches = [at for at in places if submitted[at].verdict == "exceeds"]
    inside = [each.subject_matter for each in parts if each.verdict == "exceeds"]
    breaches += [at for at in places if submitted[at].subject_matter in inside and not breaches]
    breaches += [at for at in places if submitted[at].cancelling]
    if pooled_first:
        places.sort(key=lambda at: at % 2 == 0)
    assessed = [at for at in places if submitted[at].lead]
    supported = [
        at for at in [*breaches, *assessed] if _smallest_cell(submitted[at]) >= SMALL_GROUP
    ]
    large_breaches = [at for at in breaches if at in supported]
    return [*large_breaches, *breaches, *supported, *assessed, 0][0]


def _smallest_cell(finding: Finding) -> int:
    return min(finding.lead.low_rate.total, finding.lead.high_rate.total) if finding.lead else 0
