"""The recommendation, with each remedy's gain beside what it makes worse."""

from auditor.audits.kind import Audited
from auditor.audits.nodes.outcomes.side_effects import group_effects, side_effects
from auditor.remedies.choice import Attempt
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.search import Search
from auditor.report.text.choice import grounds_text, matter_text, objection_text
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.results.remedies import NO_REMEDY, Recommendation, RemedyOutcome
from auditor.statistics.gaps import summed_gaps
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.findings import accuracy_change, changed_finding, finding_on
from auditor.tasks.nodes.held_out import HeldOut

MILDEST_FIRST = ("none", "caution", "serious")


def recommendation(audited: Audited) -> Recommendation:
    """Each remedy's best candidate is measured on the leading requirement."""
    search = audited.search
    choice = search.choice
    eligible = search.eligible
    development = audited.development
    held_out = audited.held_out
    findings = audited.fields["findings"]
    leading = held_out.requirements[audited.fields["leading"]]
    tried = [
        outcome_of(each, search, leading, held_out)
        for each in search.tried
        if each.development is development
    ]
    skipped = {
        remedy.title: each.reason
        for remedy in eligible
        if isinstance(each := search.attempts[remedy.name], Skipped)
    }
    if choice.attempt:
        advised = next(each for each in tried if each.remedy == choice.attempt.remedy.name)
        contradiction = _against_remedy(choice.attempt, advised, held_out)
    else:
        contradiction = _against_no_need(development, findings) if tried and eligible else None
    return Recommendation(
        remedy=choice.attempt.remedy.name if choice.attempt else NO_REMEDY,
        reason=grounds_text(choice.grounds, development.submitted.nouns),
        contradiction=contradiction,
        tried=tried,
        skipped=skipped,
    )


def outcome_of(
    attempt: Attempt, search: Search, leading: Requirement, held_out: HeldOut
) -> RemedyOutcome:
    """What the attempt's best candidate does on the held-out cases."""
    before = attempt.development.submitted.whole
    best = attempt.best
    after = attempt.applied
    effects = side_effects(before, after, leading, held_out)
    description = best.candidate.describe(after)
    if before.without_overrides:
        description += " Let no decision override the score."
    return RemedyOutcome(
        remedy=attempt.remedy.name,
        title=attempt.remedy.title,
        description=description,
        candidates=len(attempt.trials),
        eligible=attempt.remedy.name in [each.name for each in search.eligible],
        objection=objection_text(best.objection, before.nouns),
        ruled_out_by=best.objection.kind if best.objection else None,
        reads_attribute=best.candidate.reads_attribute,
        holds_for_new_cases=attempt.remedy.holds_for_new_cases,
        before=finding_on(held_out.remedy_cases, before.outputs, leading),
        after=changed_finding(held_out, after.outputs, leading, "recommended"),
        accuracy=held_out.remedy_cases.sample(after.outputs, leading).accuracy,
        accuracy_change=accuracy_change(held_out, before.outputs, after.outputs),
        links_removed=after.links_removed,
        groups=group_effects(before, after, leading, held_out),
        side_effects=effects,
        severity=max((each.severity for each in effects), key=MILDEST_FIRST.index),
    )


def _against_no_need(development: Development, findings: list[Finding]) -> str | None:
    """A breach on the test cases that the validation cases did not show."""
    for each, finding in zip(development.requirements, findings, strict=False):
        if each not in development.breached and finding.verdict == "exceeds":
            return (
                f"In the test, {matter_text(each.matter, development.submitted.nouns)} exceeds its"
                " tolerance, which the validation data did not show. No remedy is chosen on test"
                " data: audit again with more."
            )
    return None


def _against_remedy(attempt: Attempt, advised: RemedyOutcome, held_out: HeldOut) -> str | None:
    development = attempt.development
    cases = held_out.remedy_cases
    before = development.submitted.whole.outputs
    after = attempt.applied.outputs
    faults = []
    for each, judged in zip(held_out.requirements, development.requirements, strict=True):
        was = finding_on(cases, before, each)
        now = changed_finding(held_out, after, each, "recommended")
        if was.value is None or now.value is None:
            continue
        gap, new_gap = (each.measure.as_gap(finding.value) for finding in (was, now))
        if judged in development.targets and new_gap >= gap:
            summed = [
                summed_gaps(cases.sample(o, each), each.measure).decision_gap or 0
                for o in (before, after)
            ]
            several = len(cases.sample(before, each).rates(each.measure)) > 1
            faults.append(
                "does not narrow"
                f" {'the worst case of ' if several and summed[1] < summed[0] else ''}"
                f"{matter_text(each.matter, development.submitted.nouns)}"
            )
        elif new_gap > max(gap, each.allowed_gap) and (gap <= each.allowed_gap or _is_clear(now)):
            faults.append(
                f"leaves {matter_text(each.matter, development.submitted.nouns)} worse, and"
                " past its tolerance"
            )
    change = accuracy_change(held_out, before, after)
    assert isinstance(attempt.remedy, NodeRemedy)
    budget = attempt.remedy.accuracy_budget(development.spec)
    if change and change.value < -budget:
        faults.append(
            f"loses {-100 * change.value:.1f} points of accuracy, against a budget of"
            f" {100 * budget:g}"
        )
    accepted = development.spec.remedies.accept
    serious = [each for each in advised.side_effects if each.severity == "serious"]
    if any(each.name.partition(":")[0] not in accepted for each in serious):
        faults.append("has a serious side effect that the owner has not accepted")
    if not faults:
        return None
    return f"In the test the remedy {', and '.join(faults[:3])}. The choice was not made again."


def _is_clear(finding: Finding) -> bool:
    return (
        finding.change is not None
        and not finding.change.interval[0] <= 0 <= finding.change.interval[1]
    )
