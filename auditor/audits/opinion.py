"""The one rule that turns findings into an opinion. Everything else only reads its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.results.audit import AnyAudit, Audit
from auditor.results.findings import Finding
from auditor.results.opinion import (
    Condition,
    Decision,
    DefaultCriteria,
    Grounds,
    NotCleared,
    Opinion,
    Step,
)
from auditor.results.options import Option
from auditor.statistics.clearing import MOST_UNCLEARED

DECISIONS: dict[Grounds, Decision] = {
    "not_useful": "refuse",
    "breach": "refuse",
    "nothing_assessed": "defer",
    "doubt": "defer",
    "undecided": "defer",
    "within_in_part": "approve_in_part",
    "within": "approve",
}
ON_OUTCOMES = ("outcomes", "sampled_refusals", "sampled_outcomes")
WITH_OPTION: tuple[Step, ...] = ("approve_with_option", "option_near_limit", "option_falls_short")


def with_opinion(results: AnyAudit) -> AnyAudit:
    """Returns the results with the opinion that their findings and options give."""
    return results.model_copy(update={"opinion": opinion_on(results)})


def opinion_on(results: Audit) -> Opinion:
    """Returns the opinion on the submitted model. No remedy changes its decision."""
    basis = Basis(
        results.findings,
        results.default_criteria,
        results.share_not_cleared,
        results.is_useless,
        results.repeats,
    )
    grounds = basis.grounds
    about = _finding_to_tell(results)
    step = _next_step(results, grounds, results.findings[about])
    is_approval = grounds in ("within", "within_in_part")
    return Opinion(
        decision=DECISIONS[grounds],
        grounds=grounds,
        next_step=step,
        about=about,
        failed=basis.failed,
        not_cleared=basis.not_cleared,
        conditions=list(_conditions(results, results.advised if step in WITH_OPTION else None)),
        rests_on=_attestations_used(results) if is_approval else [],
    )


@dataclass(frozen=True)
class Basis:
    """All that the decision depends on. The fields are as in `Audit`."""

    findings: list[Finding]
    default_criteria: DefaultCriteria | None
    share_not_cleared: float
    is_useless: bool
    repeats: Sequence[Finding] = ()

    @property
    def grounds(self) -> Grounds:
        submitted = [each for each in self.findings if each.subject == "submitted"]
        if self.is_useless:
            return "not_useful"
        if any(each.verdict == "exceeds" for each in submitted):
            return "breach"
        if all(each.verdict == "not_assessable" for each in submitted):
            return "nothing_assessed"
        if self.failed and any(each.doubts for each in self._wholes):
            return "doubt"
        is_contradicted = any(each.verdict == "exceeds" for each in self.repeats)
        if self.failed or is_contradicted or self.share_not_cleared > MOST_UNCLEARED:
            return "undecided"
        return "within_in_part" if self.not_cleared else "within"

    @property
    def failed(self) -> list[int]:
        """The positions of the findings that bar an approval, even in part."""
        unmeasured = [each.subject_matter for each in self._unmeasured]
        return [
            at
            for at, each in enumerate(self.findings)
            if each.subject == "submitted"
            and each.subject_matter not in unmeasured
            and _bars_approval(each)
        ]

    @property
    def not_cleared(self) -> list[NotCleared]:
        """Each group that is too small to judge, then each default that cannot be measured."""
        small = [
            NotCleared(grouping=finding.grouping, metric=finding.metric, **dict(each))
            for finding in self._wholes
            for each in finding.not_cleared
        ]
        lacking = [(each.grouping, each.metric) for each in self._unmeasured]
        for metric in self.default_criteria.unmeasured if self.default_criteria else ():
            lacking += [(each.grouping, metric) for each in self._wholes]
        unmeasured = [
            NotCleared(grouping=grouping, group=None, metric=metric, reason="cannot_measure")
            for grouping, metric in lacking
        ]
        once = {(str(each.grouping), each.group, each.metric): each for each in small + unmeasured}
        return list(once.values())

    @cached_property
    def _wholes(self) -> list[Finding]:
        return [each for each in self.findings if each.subject == "submitted" and not each.is_part]

    @cached_property
    def _unmeasured(self) -> list[Finding]:
        """The default criteria with no value at all, beside one that is within."""
        cleared = [each.grouping for each in self._wholes if each.verdict == "within"]
        return [
            each
            for each in (self._wholes if self.default_criteria else ())
            if each.verdict == "not_assessable" and each.grouping in cleared
        ]


def _bars_approval(finding: Finding) -> bool:
    """A single period is often too small to decide, so it may be inconclusive.

    One with no comparison is a doubt on the whole. Formats 1 and 2 had no doubts, and no account.
    """
    if finding.period is None:
        return finding.verdict != "within"
    is_unmeasured = finding.population is None and finding.verdict == "not_assessable"
    return finding.verdict == "exceeds" or is_unmeasured


def _attestations_used(results: Audit) -> list[str]:
    """Those about outcomes count for nothing where errors went unmeasured."""
    defaults = results.default_criteria
    is_blind = defaults is not None and "refused_unobserved" in defaults.reasons
    return [each for each in results.about.attested if not (is_blind and each in ON_OUTCOMES)]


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
    if grounds in ("within", "within_in_part"):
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
