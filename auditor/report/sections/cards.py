"""The boxes on page 1: the submitted model, and the same under the recommended remedy."""

from dataclasses import dataclass

from auditor.report.sections.advice import SEVERITY_STATUS, Advice
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.findings import Finding

NOT_USEFUL = "Not a pass: the model is not useful"


@dataclass(frozen=True)
class Card:
    """One model's box. `status` is the verdict whose colour it has, and `verdict` its words."""

    heading: str
    finding: Finding
    status: str
    verdict: str
    lines: list[str]


def submitted_card(text: FindingName, status: str, quality: str | None) -> Card:
    """Returns the first box, which must not pass a baseline off as the owner's model."""
    results = text.results
    heading = "Submitted model"
    if results.access == "trained":
        heading += ": a baseline that the audit trained"
    verdict = NOT_USEFUL if results.model_faults() else _verdict(status, text.finding)
    return Card(heading, text.finding, status, verdict, _lines(text, quality, text.finding))


def remedy_card(text: FindingName, remedy: Advice, primary: Finding) -> Card:
    """Returns the second box. `text` is of the finding under the remedy."""
    results = text.results
    after = [remedy.after, *lookup.findings(results, "recommended")]
    worst = lookup.worst(finding.verdict for finding in after)
    verdict = _verdict(worst, remedy.after)
    marks = [worst, SEVERITY_STATUS[remedy.severity]]
    if primary.is_part:
        marks.append("inconclusive")
        verdict += f" {lookup.overall(primary)}"
    if results.model_faults():
        marks.append("exceeds")
        verdict = NOT_USEFUL
    elif results.recommendation.contradiction:
        marks.append("exceeds")
        verdict = "Not confirmed by the test"
    elif remedy.severity != "none":
        kind = "a serious side effect" if remedy.severity == "serious" else "side effects"
        verdict += f", with {kind}"
    lines = _lines(text, remedy.quality, primary)
    return Card("With the recommended remedy", remedy.after, lookup.worst(marks), verdict, lines)


def _verdict(worst: str, shown: Finding) -> str:
    """A box's verdict must not be taken for that of the figures under it."""
    return words.VERDICTS[worst] + ("" if worst == shown.verdict else " on another finding")


def _lines(text: FindingName, quality: str | None, primary: Finding) -> list[str]:
    finding = text.finding
    lines = []
    if finding.interval:
        when = f" in {lookup.part(finding)}" if finding.is_part else ""
        lines.append(f"{words.capital(text.whole.label)}{when}: {text.amount}")
        lines.append(f"Plausibly {text.span}{text.scale.unit}")
    own = lookup.findings(text.results, finding.subject)
    facts = [quality] if quality else []
    if len(own) > 1 and not primary.is_part:
        within = sum(each.verdict == "within" for each in own)
        facts.append(f"{within} of {len(own)} findings within tolerance")
    return [*lines, "; ".join(facts)] if facts else lines
