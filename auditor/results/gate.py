"""The `--fail-on` gate."""

from auditor.results.audit import Audit
from auditor.results.findings import Finding


def tripped(results: Audit, level: str) -> list[str]:
    """Why the submitted model fails the gate; empty if it passes."""
    reasons = [
        f"{finding.metric} by {finding.grouping}{_when(finding)}: {finding.verdict}"
        for finding in results.findings
        if finding.subject == "submitted" and _fails(finding, level)
    ]
    return reasons + results.model_faults(level)


def _when(finding: Finding) -> str:
    return f" in {finding.period}" if finding.period else ""


def _fails(finding: Finding, level: str) -> bool:
    """A single period is often too small to decide, so only its breach counts."""
    if level == "exceeds" or finding.period:
        return finding.verdict == "exceeds"
    return finding.verdict != "within"
