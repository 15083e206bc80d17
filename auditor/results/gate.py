"""The `--fail-on` gate."""

from auditor.results.audit import Results


def tripped(results: Results, level: str) -> list[str]:
    """Why the submitted model fails the gate; empty if it passes."""
    reasons = [
        f"{finding.metric} by {finding.grouping}: {finding.verdict}"
        for finding in results.findings
        if finding.subject == "submitted"
        and (finding.verdict == "exceeds" if level == "exceeds" else finding.verdict != "within")
    ]
    if results.model.no_better_than_commonest:
        reasons.append("the model is no better than always giving the commonest answer")
    return reasons
