"""Finding one's way in the results."""

from collections.abc import Iterable

from auditor.report.words import Scale
from auditor.results.audit import Audit, Results
from auditor.results.findings import Finding, GroupingRates
from auditor.results.mitigation import Mitigation
from auditor.results.record import Subject
from auditor.results.remedies import NO_REMEDY, RemedyOutcome

WORST_FIRST = ("exceeds", "inconclusive", "not_assessable", "within")


def scale(results: Audit, metric: str) -> Scale:
    """Returns how a criterion's values are written."""
    return Scale(results.measures[metric].is_ratio)


def leading(results: Audit) -> Finding:
    """Returns the finding that leads page 1."""
    return results.findings[results.leading]


def findings(results: Audit, subject: Subject = "submitted") -> list[Finding]:
    """Returns one model's findings on the whole data."""
    return [f for f in results.findings if f.subject == subject and f.period is None]


def by_period(results: Audit) -> list[Finding]:
    """Returns the submitted model's findings for single periods."""
    return [f for f in results.findings if f.subject == "submitted" and f.period is not None]


def alike(results: Audit, finding: Finding) -> list[Finding]:
    """Returns the same criterion under the same grouping, for every model and period."""
    key = (finding.grouping, finding.metric, finding.given, finding.tolerance)
    return [f for f in results.findings if (f.grouping, f.metric, f.given, f.tolerance) == key]


def hidden_breaches(results: Audit) -> list[Finding]:
    """Returns the leading criterion's breaches in single periods, if the whole data shows none."""
    if any(finding.verdict == "exceeds" for finding in findings(results)):
        return []
    return [f for f in alike(results, leading(results)) if f.period and f.verdict == "exceeds"]


def worst(verdicts: Iterable[str]) -> str:
    """Returns the worst of some verdicts."""
    return min(verdicts, key=WORST_FIRST.index)


def worst_first(found: Iterable[Finding]) -> list[Finding]:
    """Returns findings with the worst verdicts first, and otherwise in their order."""
    return sorted(found, key=lambda finding: WORST_FIRST.index(finding.verdict))


def in_telling_order(results: Audit) -> list[Finding]:
    """Returns the submitted model's findings: the worst first, and among equals the leading one."""
    return worst_first(sorted(findings(results), key=lambda f: f is not leading(results)))


def rates(
    results: Results, grouping: str | list[str], subject: Subject = "submitted"
) -> GroupingRates | None:
    """Returns one model's rates under one grouping, if they were measured."""
    tables = (t for t in results.rates if t.subject == subject and t.grouping == grouping)
    return next(tables, None)


def has_remedy(results: Audit) -> bool:
    """Returns whether the audit recommends a change."""
    return results.recommendation.remedy != NO_REMEDY


def recommended(results: Results) -> RemedyOutcome | None:
    """Returns the remedy that the audit recommends, if it recommends one."""
    advice = results.recommendation
    return next((each for each in advice.tried if each.remedy == advice.remedy), None)


def mask(results: Results) -> Mitigation | None:
    """Returns the mask's record, if one was learnt."""
    return results.mitigation if isinstance(results.mitigation, Mitigation) else None


def in_sample(results: Results) -> bool:
    """Returns whether the mask saw the labels that it is scored on."""
    mitigation = mask(results)
    return mitigation is not None and mitigation.protocol == "paper"


def class_order(results: Results, grouping: str | list[str]) -> list[str]:
    """Returns the favourable class, then those that a grouping's findings name, then the rest."""
    own = [f for f in findings(results) if f.grouping == grouping]
    named = [pair.label for f in own for pair in (f.lead, f.worst, f.decisive) if pair]
    ordered = dict.fromkeys([results.scope.favourable, *named, *results.scope.classes])
    return [label for label in ordered if label is not None]
