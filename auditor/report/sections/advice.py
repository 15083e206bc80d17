"""Page 1's one piece of advice: the audit's recommendation, or what to do without one."""

from dataclasses import dataclass, field

from auditor.report.sections import number_of
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.findings import Finding
from auditor.results.remedies import Severity

MAX_DRAWBACKS = 4
SEVERITY_STATUS = {"none": "within", "caution": "inconclusive", "serious": "exceeds"}
UNRESOLVED = {
    "exceeds": "Outside the tolerance",
    "inconclusive": "Not shown to be within tolerance",
}


@dataclass(frozen=True)
class Advice:
    """The recommended remedy, as page 1 tells it. `after` is the leading finding under it.

    `quality` is the model's quality then, in words, and `conditions` what must be settled first.
    """

    description: str
    after: Finding
    quality: str | None = None
    severity: Severity = "none"
    conditions: str | None = None
    cost: str | None = None
    drawbacks: list[str] = field(default_factory=list)
    for_counsel: str | None = None  # what it reads that the law may forbid


def next_step(
    results: Audit, status: str, remedy: Advice | None, onset: str | None, *, warned: bool
) -> str:
    """Returns the advice for a page of this `status`.

    `onset` is the period in which the gap widened, and `warned` whether the page has a warning.
    """
    if results.model_faults():
        return "Do not rely on this model. Improve it, then audit it again."
    if remedy and results.recommendation.contradiction:
        return f"Do not adopt this without a further test: {words.small(remedy.description)}"
    if remedy and remedy.severity == "serious":
        condition = "If the owner accepts the serious side effect below"
        return f"{condition}, {words.small(remedy.description)}"
    if remedy:
        return remedy.description
    if status == "inconclusive" and any(finding.doubts for finding in lookup.findings(results)):
        return "Do not record this as a pass. Settle the doubt above, then audit again."
    return _without_remedy(status, onset, warned)


def _without_remedy(status: str, onset: str | None, warned: bool) -> str:
    if status == "exceeds" and onset:
        return (
            f"The owner should find out what changed in {onset}, and resolve or"
            " justify the gap before sign-off."
        )
    if status == "exceeds":
        return "The owner should resolve or justify what exceeds tolerance before sign-off."
    if status != "within":
        return (
            "Do not record this as a pass. Have the owner accept the uncertainty in writing, or"
            " audit again with more data."
        )
    section = number_of("actions")
    if warned:
        return f"Resolve the warning above before anyone signs section {section}."
    return (
        f"The owner and a reviewer can sign section {section}. Audit again when the model or the"
        " data changes."
    )


def advised(description: str, results: Audit) -> str:
    """Returns the opening of the section on options, which must agree with page 1."""
    if results.recommendation.contradiction:
        return (
            f"Option A was chosen, but should not be adopted without a further test. {description}"
        )
    return f"The audit advises option A. {description}"


def first_drawbacks(notes: list[str]) -> list[str]:
    """Returns as many as page 1 has room for, and where the rest are."""
    if len(notes) <= MAX_DRAWBACKS:
        return notes
    rest = len(notes) - MAX_DRAWBACKS + 1
    return [*notes[: MAX_DRAWBACKS - 1], f"Section {number_of('remedies')} gives {rest} more."]


def unresolved(results: Audit) -> list[str]:
    """Returns the findings that the recommended remedy leaves outside, or undecided."""
    notes = []
    for verdict, opening in UNRESOLVED.items():
        left = [f for f in lookup.findings(results, "recommended") if f.verdict == verdict]
        if titles := [FindingName(finding, results).title for finding in left]:
            notes.append(f"{opening} with this remedy: {words.listed(titles, 2)}.")
    return notes


def over_periods(results: Audit) -> str | None:
    """Returns that the remedies say nothing about a breach in one part, where that matters."""
    if not results.recommendation.tried or not (hidden := lookup.hidden_breaches(results)):
        return None
    whole = "periods" if hidden[0].period else "rows"
    how = "leave groups.protected out" if hidden[0].unpooled else "pick its rows with data.where"
    return f"Remedies were weighed on all {whole} together. To weigh them on the breach, {how}."
