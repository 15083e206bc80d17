"""Page 1's one piece of advice: the audit's recommendation, or what to do without one."""

from auditor.report import words
from auditor.report.sections import number_of
from auditor.results.audit import Audit

MAX_DRAWBACKS = 4


def next_step(
    results: Audit,
    status: str,
    remedy: str | None,
    *,
    serious: bool = False,
    onset: str | None = None,
    warned: bool,
    doubted: bool,
) -> str:
    """Returns the advice for a page of this `status`.

    `remedy` is the recommended one's description, and `serious` whether a side effect of it is.
    `onset` is the period in which the gap widened, and `warned` whether the page has a warning.
    `doubted` is whether a finding has a doubt on it.
    """
    if results.model_faults():
        return "Do not rely on this model. Improve it, then audit it again."
    if remedy and results.recommendation.contradiction:
        return f"Do not adopt this without a further test: {words.small(remedy)}"
    if remedy and serious:
        return f"If the owner accepts the serious side effect below, {words.small(remedy)}"
    if doubted and not remedy and status == "inconclusive":
        return "Do not record this as a pass. Settle the doubt above, then audit again."
    return remedy or _without_remedy(status, onset, warned)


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


def first_drawbacks(notes: list[str]) -> list[str]:
    """Returns as many as page 1 has room for, and where the rest are."""
    if len(notes) <= MAX_DRAWBACKS:
        return notes
    rest = len(notes) - MAX_DRAWBACKS + 1
    return [*notes[: MAX_DRAWBACKS - 1], f"Section {number_of('remedies')} gives {rest} more."]
