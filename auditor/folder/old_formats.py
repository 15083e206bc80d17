"""Opening results from earlier releases: what is filled in, and what a rerun can repeat.

`old_rules` has how their findings were computed.
"""

from collections.abc import Iterator
from typing import Any

from auditor.folder.facts import facts
from auditor.measures import MEASURES
from auditor.results.audit import FORMAT_VERSION, Audit, Results
from auditor.results.doubts import Doubt
from auditor.results.findings import Comparison, Finding
from auditor.results.lists import ListResults
from auditor.results.remedies import NO_REMEDY, Recommendation

NOTHING_RECOMMENDED = "This audit is from a release that did not choose among remedies."


def migrated(results: Audit) -> Audit:
    """The results with every field that today's report reads. No stored figure changes."""
    if results.format_version == FORMAT_VERSION:
        return results
    if isinstance(results, Results):
        results = _from_format_1(results) if results.format_version == 1 else results
        is_log = results.model.access == "recorded" and not results.scope.edges
        scope = results.scope.model_copy(update={"is_log": is_log})
        results = results.model_copy(update={"scope": scope})
    # What those reports gave as warnings stands beside the verdicts as they were signed.
    findings = [
        each.model_copy(update={"doubts": list(_warned_of(results, each))})
        for each in results.findings
    ]
    return results.model_copy(update={"findings": findings})


def _warned_of(results: Audit, finding: Finding) -> Iterator[Doubt]:
    from auditor.folder.predictions import stored_trust

    if isinstance(results, ListResults):
        if results.model.access != "trained" and results.scope.split_by != "column":
            yield Doubt(kind="may_have_trained")
        return
    assert isinstance(results, Results)
    yield from stored_trust(results).doubts
    if finding.subject != "submitted" or finding.is_part:
        return
    for each in results.sensitivity.unpooled:
        if (
            each.subject_matter == finding.subject_matter
            and each.verdict == "exceeds"
            and each.lead
        ):
            names = [each.lead.low, each.lead.high]
            yield Doubt(kind="pooled_breach", division="group", names=names, value=each.value)
    measure = MEASURES[finding.metric]
    first = finding.subject_matter[1:] == results.findings[0].subject_matter[1:]
    for unknown in results.sensitivity.unknown:
        beyond = measure.as_gap(unknown.worst) > measure.as_gap(finding.tolerance)
        if first and beyond and (unknown.grouping, "within") == (finding.grouping, finding.verdict):
            ends = sorted((unknown.best, unknown.worst))
            yield Doubt(kind="left_out", reason="unknown_group", rows=unknown.unknown, bounds=ends)
    if finding.bounds and (outcomes := results.scope.missing_outcomes):
        lacking = {"reason": "unknown_outcome", "rows": outcomes.missing.count}
        yield Doubt(kind="left_out", unlike=True, bounds=finding.bounds, **lacking)


def _from_format_1(results: Results) -> Results:
    """It measured only nodes with a known outcome, and judged use by the commonest answer."""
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


def audited_spec(results: Audit) -> dict[str, Any]:
    """The stored spec, with the keys under which today's audit does what that one did."""
    spec = dict(results.provenance.spec)
    if results.format_version == FORMAT_VERSION:
        return spec
    if results.format_version == 1:  # that release took no samples
        spec["sample"] = False
    if isinstance(results, Results):
        spec["about"] = spec.get("about", {}) | {"attested": ["outcomes"]}
        favourable = results.scope.favourable
        if favourable is not None and "criteria" in spec:
            spec["criteria"] = [
                each | {"positive": favourable} if MEASURES[each["metric"]].names_positive else each
                for each in spec["criteria"]
            ]
    data = dict(spec["data"])
    model = spec.get("model", {}) | {"untrained": True}
    if "nodes" in data:
        data["repeated_links"] = "merge"
    if isinstance(data.get("edges"), dict):
        model["relations"] = list(data["edges"])
    if "recommend" in data:
        data["where"] = {}
        spec.pop("useful_if", None)
    return spec | {"data": data, "model": model}


def repeatable(results: Audit, version: int) -> dict[str, Any]:
    """What a rerun of that format can match.

    An earlier one chose remedies and gave verdicts by other rules, so it is what the submitted
    model does for each group. The findings follow from that, and are checked from the evidence.
    """
    if version == FORMAT_VERSION:
        return {name: getattr(results, name) for name in results.repeated_fields}
    if isinstance(results, ListResults):
        tables = [t for t in results.user_groupings if t.subject == "submitted" and not t.unpooled]
        return {"model": facts(results.model), "user_groupings": [each.groups for each in tables]}
    assert isinstance(results, Results)
    names = ("tpr", "fpr") if version == 1 else ("selection", "tpr", "fpr")
    counts = [
        [(getattr(rates, name).count, getattr(rates, name).total) for name in names]
        for table in results.rates
        if table.subject == "submitted"
        for group in table.groups
        for rates in group.classes
    ]
    return {"counts": counts, "gaps": results.gaps.model_dump(include={"accuracy", "l1", "l2"})}


def cautions(results: Audit) -> list[str]:
    """What `verify` must add when it passes a folder of an earlier format."""
    if results.format_version == FORMAT_VERSION:
        return []
    if results.format_version > 1 or not isinstance(results, Results):
        return [
            "It is in format 2, so its findings were checked by the rules of that release. A rerun"
            " repeats only the submitted model's results."
        ]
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
