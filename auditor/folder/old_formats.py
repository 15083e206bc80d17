"""All that differs for folders from earlier releases: what is filled in, and what was computed.

Format 1 measured only test nodes with a known outcome, took the cases in a group's own rate as
independent, and judged a model against always giving the commonest answer.
"""

from typing import Any

from auditor.results.audit import Audit, Results
from auditor.results.findings import Comparison, Finding
from auditor.results.remedies import NO_REMEDY, Recommendation

FINDING_FIELDS = {
    "value",
    "interval",
    "verdict",
    "worst",
    "beyond_chance",
    "decisive",
    "comparisons",
    "cases_needed",
    "below_four_fifths",
    "change",
}
LATER_RATE_FIELDS = {"auc", "average_precision"}
NOTHING_RECOMMENDED = "This audit is from a release that did not choose among remedies."


def migrated(results: Audit) -> Audit:
    """The results with every field that today's report reads. No stored figure changes."""
    if results.format_version > 1 or not isinstance(results, Results):
        return results
    from auditor.tasks.classification.measuring import measure_words, rate_clauses

    scope = results.scope
    sensitivity = results.sensitivity

    def filled(finding: Finding) -> Finding:
        lead = finding.decisive if finding.verdict == "exceeds" else finding.worst
        return finding.model_copy(update={"lead": lead, "worse_off": _worse_off(results, lead)})

    findings = [filled(finding) for finding in results.findings]
    unchanged = {"subject": "recommended"}
    findings += [
        each.model_copy(update=unchanged) for each in findings if each.subject == "submitted"
    ]
    rates = [
        each.model_copy(update=unchanged) for each in results.rates if each.subject == "submitted"
    ]
    update = {
        "findings": findings,
        "rates": [*results.rates, *rates],
        "sensitivity": sensitivity.model_copy(
            update={"unpooled": list(map(filled, sensitivity.unpooled))}
        ),
        "scope": scope.model_copy(update={"left_out": scope.split.get("unlabelled", 0)}),
        "model": results.model.model_copy(
            update={"useless": results.model.no_better_than_commonest}
        ),
        "measures": measure_words(),
        "rate_kinds": rate_clauses(),
        "recommendation": Recommendation(remedy=NO_REMEDY, reason=NOTHING_RECOMMENDED),
    }
    return results.model_copy(update=update)


def _worse_off(results: Results, pair: Comparison | None) -> str | None:
    if pair is None or pair.low_rate.value == pair.high_rate.value:
        return None
    if results.scope.favourable is not None or pair.kind == "accuracy":
        return pair.low
    if len(results.scope.classes) == 2 or pair.kind == "selection":
        return None
    return pair.high if pair.kind == "fpr" else pair.low


def as_computed_then(fresh: Any, version: int) -> Any:
    """Freshly computed values, as a release of that format would have given them."""
    from auditor.statistics import intervals

    if version > 1 or not isinstance(fresh, dict | list):
        return fresh
    if isinstance(fresh, list):
        return [as_computed_then(each, version) for each in fresh]
    if {"count", "total", "interval"} <= set(fresh):
        return fresh | {"interval": intervals.rate(fresh["count"], fresh["total"]).interval}
    return {
        key: None if key in LATER_RATE_FIELDS else as_computed_then(value, version)
        for key, value in fresh.items()
    }


def repeatable(results: Audit) -> dict[str, Any]:
    """What a rerun can match in format 1: remedies are now chosen by another rule."""
    fields = {"value", "interval", "verdict"}
    submitted = [each for each in results.findings if each.subject == "submitted"]
    return {
        "findings": [each.model_dump(include=fields) for each in submitted],
        "gaps": results.model_dump(include={"gaps"})["gaps"],
    }


def cautions(results: Audit) -> list[str]:
    """What `verify` must add when it passes a folder of an earlier format."""
    if results.format_version > 1 or not isinstance(results, Results):
        return []
    notes = [
        "It is in format 1, whose audit id covers results.json alone, so rely on the seal. A rerun"
        " repeats only the submitted model's findings."
    ]
    if left_out := results.scope.left_out:
        notes.append(
            f"That format left out the {left_out:,} nodes with no known outcome, even from measures"
            " that need none. If outcomes are missing for the refused, its gaps are understated:"
            " run the audit again."
        )
    return notes
