"""The `--fail-on` gate."""

from auditor.results.audit import Audit
from auditor.results.findings import Finding


def tripped(results: Audit, level: str) -> list[str]:
    """Why the submitted model fails the gate; empty if it passes."""
    findings = [finding for finding in results.findings if finding.subject == "submitted"]
    reasons = [_described(finding) for finding in findings if _fails(finding, level)]
    if all(finding.verdict == "not_assessable" for finding in findings):
        reasons.append("nothing could be assessed")
    return reasons + results.model_faults()


def _described(finding: Finding) -> str:
    part = finding.period or finding.stratum
    where = f" in {part}" if part else ""
    kinds = ", ".join(dict.fromkeys(doubt.kind for doubt in finding.doubts))
    doubts = f" (doubts: {kinds})" if kinds else ""
    return f"{finding.metric} by {finding.grouping}{where}: {finding.verdict}{doubts}"


def _fails(finding: Finding, level: str) -> bool:
    """A single period is often too small to decide, so it may be inconclusive."""
    if level == "exceeds":
        return finding.verdict == "exceeds"
    if finding.period:
        return finding.verdict == "exceeds" or is_unassessed(finding)
    return finding.verdict != "within"


def is_unassessed(finding: Finding) -> bool:
    """Whether a finding has held-out rows, and yet no value."""
    has_rows = finding.population is None or finding.population.total > 0
    return has_rows and finding.verdict == "not_assessable"
