"""Finding one's way in the results."""

from collections.abc import Iterable

from auditor.report.text.words import ValueFormat, clipped, stratum
from auditor.results.audit import Audit
from auditor.results.findings import Finding
from auditor.results.record import Subject
from auditor.results.remedies import NO_REMEDY

WORST_FIRST = ("exceeds", "inconclusive", "not_assessable", "within")


def scale(results: Audit, metric: str) -> ValueFormat:
    """Returns how a criterion's values are written."""
    measure = results.measures[metric]
    currency = results.about.unit if measure.unit == "amount" else None
    return ValueFormat(measure.is_ratio, measure.unit, currency)


def leading(results: Audit) -> Finding:
    """Returns the finding that leads page 1."""
    return results.findings[results.leading]


def told(results: Audit) -> Finding:
    """Returns the finding that the opinion is about or, if that passes, one that is undecided."""
    about = results.findings[results.opinion.about]
    is_open = results.opinion.grounds == "undecided"
    return worst_first([about, *findings(results)])[0] if is_open else about


def findings(results: Audit, subject: Subject = "submitted") -> list[Finding]:
    """Returns one model's findings on the whole data."""
    return [f for f in results.findings if f.subject == subject and not f.is_part]


def by_period(results: Audit) -> list[Finding]:
    """Returns the submitted model's findings for single periods."""
    own = [each for each in results.findings if each.subject == "submitted"]
    return [each for each in own if not is_listed(each)]


def alike(results: Audit, finding: Finding) -> list[Finding]:
    """Returns the same criterion under the same grouping, for every model and part."""
    key = (finding.subject_matter, finding.tolerance)
    return [f for f in results.findings if (f.subject_matter, f.tolerance) == key]


def breaches_in_parts(results: Audit) -> list[Finding]:
    """Returns the periods, strata and pooled values in which a tolerance is exceeded."""
    return [f for f in results.findings if f.is_part and f.verdict == "exceeds"]


def breaches_inside(results: Audit, finding: Finding) -> list[Finding]:
    """Returns one criterion's breaches in periods or, with none, its first in another part."""
    own = [f for f in breaches_in_parts(results) if f.subject_matter == finding.subject_matter]
    return [f for f in own if f.period and not f.is_of_other_outputs] or own[:1]


def hidden_breaches(results: Audit) -> list[Finding]:
    """Returns the leading criterion's breaches in its parts, if the whole data shows none."""
    if any(finding.verdict == "exceeds" for finding in findings(results)):
        return []
    return breaches_inside(results, leading(results))


def when(results: Audit, breaches: list[Finding]) -> str:
    """Returns the parts that some findings are about, as they follow the word "in"."""
    if not breaches[0].period or breaches[0].is_of_other_outputs:
        return part(breaches[0])
    periods = list(dict.fromkeys(finding.period for finding in by_period(results)))
    names = [clipped(finding.period or "", 24) for finding in breaches]
    if len(names) == 1:
        return names[0]
    if [finding.period for finding in breaches] == periods[-len(names) :]:
        return f"every period since {names[0]}"
    first = periods.index(breaches[0].period)
    if [finding.period for finding in breaches] == periods[first : first + len(names)]:
        return f"{names[0]} to {names[-1]}"
    return f"{len(names)} of {len(periods)} periods, first in {names[0]}"


def part(finding: Finding) -> str:
    """Returns the part that a finding is about, as it follows the word "in", or else nothing."""
    parts = []
    if finding.stratum is not None:
        names = [finding.among] if finding.among else finding.given
        parts.append(stratum(names, finding.stratum))
    if finding.unpooled:
        parts.append("a comparison of single groups")
    if finding.period:
        parts.append(clipped(finding.period, 24))
    if finding.before_overrides:
        parts.append("the model’s own decisions, before overrides")
    if finding.as_recorded:
        parts.append("the owner’s recorded outputs")
    return " in ".join(parts)


def worst_first(found: Iterable[Finding]) -> list[Finding]:
    """Returns findings with the worst verdicts first, and otherwise in their order."""
    return sorted(found, key=lambda finding: WORST_FIRST.index(finding.verdict))


def in_telling_order(results: Audit) -> list[Finding]:
    """Returns the submitted model's findings: the worst first, and among equals the leading one."""
    return worst_first(sorted(findings(results), key=lambda f: f is not leading(results)))


def has_remedy(results: Audit) -> bool:
    """Returns whether the audit recommends a change."""
    return results.recommendation.remedy != NO_REMEDY


def is_listed(finding: Finding) -> bool:
    """Returns whether a finding stands in the tables of findings. Periods have their own."""
    return finding.period is None or finding.is_of_other_outputs
