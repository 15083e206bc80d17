"""The one rule that turns findings into an opinion. Everything else only reads its result."""

from collections.abc import Iterator

from auditor.results.audit import AnyAudit, Audit
from auditor.results.findings import Finding
from auditor.results.opinion import Condition, Decision, Grounds, Opinion, Step
from auditor.results.options import Option

DECISIONS: dict[Grounds, Decision] = {
    "not_useful": "refuse",
    "breach": "refuse",
    "nothing_assessed": "defer",
    "doubt": "defer",
    "undecided": "defer",
    "within": "approve",
}
WITH_OPTION: tuple[Step, ...] = ("approve_with_option", "option_near_limit", "option_falls_short")


def with_opinion(results: AnyAudit) -> AnyAudit:
    """Returns the results with the opinion that their findings and options give."""
    return results.model_copy(update={"opinion": opinion_on(results)})


def opinion_on(results: Audit) -> Opinion:
    """Returns the opinion on the submitted model. No remedy changes its decision."""
    submitted = {
        at: each for at, each in enumerate(results.findings) if each.subject == "submitted"
    }
    failed = [at for at, each in submitted.items() if _bars_approval(each)]
    grounds = _grounds(results, list(submitted.values()), bool(failed))
    about = _finding_to_tell(results)
    step = _next_step(results, grounds, results.findings[about])
    return Opinion(
        decision=DECISIONS[grounds],
        grounds=grounds,
        next_step=step,
        about=about,
        failed=failed,
        conditions=list(_conditions(results, results.advised if step in WITH_OPTION else None)),
    )


def _bars_approval(finding: Finding) -> bool:
    """A single period is often too small to decide, so it may be inconclusive, or empty."""
    if finding.period is None:
        return finding.verdict != "within"
    has_rows = finding.population is None or finding.population.total > 0
    return finding.verdict == "exceeds" or (has_rows and finding.verdict == "not_assessable")


def _grounds(results: Audit, submitted: list[Finding], any_failed: bool) -> Grounds:
    if results.is_useless:
        return "not_useful"
    if any(each.verdict == "exceeds" for each in submitted):
        return "breach"
    if all(each.verdict == "not_assessable" for each in submitted):
        return "nothing_assessed"
    if not any_failed:
        return "within"
    return "doubt" if _has_doubts(results) else "undecided"


def _has_doubts(results: Audit, kind: str | None = None) -> bool:
    wholes = [each for each in results.findings if each.subject == "submitted" and not each.is_part]
    return any(kind in (None, doubt.kind) for each in wholes for doubt in each.doubts)


def _finding_to_tell(results: Audit) -> int:
    """Returns the leading finding or, if that is no breach, one that is. A whole comes first."""
    findings = results.findings
    breaches = [
        at
        for at, each in enumerate(findings)
        if each.subject == "submitted" and each.verdict == "exceeds"
    ]
    if not breaches or results.leading in breaches:
        return results.leading
    wholes = [at for at in breaches if not findings[at].is_part]
    matter = findings[results.leading].subject_matter
    parts = [at for at in breaches if findings[at].subject_matter == matter] or breaches
    latest_period = [at for at in parts if findings[at].period][-1:]
    return [*wholes, *latest_period, *parts][0]


def _next_step(results: Audit, grounds: Grounds, told: Finding) -> Step:
    if grounds == "not_useful":
        return "improve_model"
    if grounds == "within":
        return "audit_again"
    if results.advised and results.recommendation.failed_test:
        return "option_failed"
    in_part = told.is_part or (grounds == "doubt" and _has_doubts(results, "pooled_breach"))
    if results.advised and not in_part:  # remedies are weighed on the whole
        return _with_option(results, results.advised)
    if grounds == "breach":
        trend = results.trend
        return "find_what_changed" if trend and trend.widens and trend.onset else "find_remedy"
    return "settle_doubts" if _has_doubts(results) else "more_data"


def _with_option(results: Audit, option: Option) -> Step:
    after = option.after
    verdicts = {after.verdict, *(e.verdict for e in results.findings if e.subject == "recommended")}
    if verdicts == {"within"}:
        return "approve_with_option"
    if "exceeds" in verdicts or after.verdict != "inconclusive" or after.value is None:
        return "option_falls_short"
    sign = -1 if results.measures[after.metric].is_ratio else 1
    is_inside = sign * after.value <= sign * after.tolerance
    return "option_near_limit" if is_inside else "option_falls_short"


def _conditions(results: Audit, option: Option | None) -> Iterator[Condition]:
    if results.access == "trained":
        yield Condition(kind="audit_real_model")
    if results.protected_inputs:
        yield Condition(kind="counsel_on_features", names=results.protected_inputs)
    if option and option.reads_attribute:
        yield Condition(kind="counsel_on_group")
    elif option and option.reads_features and results.proxy_inputs:
        yield Condition(kind="counsel_on_proxy", names=results.proxy_inputs)
