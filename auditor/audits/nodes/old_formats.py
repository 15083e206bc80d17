"""Opening results from earlier releases: what is filled in, and what a rerun can repeat.

`old_rules` has how their findings were computed.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from auditor.audits.header import measure_words
from auditor.audits.nodes.predictions import stored_trust
from auditor.audits.nodes.trained import read_trained
from auditor.audits.old_formats import OldFormats
from auditor.graph.encoder import Categorical, Encoder
from auditor.measures import MEASURES
from auditor.models.scale import Scale
from auditor.results.audit import Results
from auditor.results.doubts import Doubt
from auditor.results.explanations import PathExplanation
from auditor.results.findings import Comparison, Finding
from auditor.results.remedies import NO_REMEDY, Recommendation
from auditor.statistics import doubts
from auditor.statistics.usefulness import is_shown_useful
from auditor.tables.ranges import ColumnRange
from auditor.tasks.nodes.measuring import rate_clauses
from auditor.tasks.signature import InputSignature

NOTHING_RECOMMENDED = "This audit is from a release that did not choose among remedies."


# Where a format 2 bundle's description names nodes.
NAMED_IN_BUNDLE = (
    r"((?<=^its own and ).*(?=’s features$)"
    r"|(?:(?<=link from )|(?<=links from )).*?(?= to |$)"
    r"|(?<= to )(?!cases decided “)(?![^“]*”$).*)"
)


class OldNodeFormats(OldFormats[Results]):
    def migrated(self, results: Results) -> Results:
        results = _from_format_1(results) if results.format_version == 1 else results
        is_log = results.model.access == "recorded" and not results.scope.edges
        update = {
            "scope": results.scope.model_copy(update={"is_log": is_log}),
            "paths": [_with_parts(each) for each in results.paths],
        }
        return super().migrated(results.model_copy(update=update))

    def warned_of(self, results: Results, finding: Finding) -> list[Doubt]:
        return list(_warned_of(results, finding))

    def signature(self, folder: Path, results: Results) -> InputSignature:
        return _signature(folder, results)

    def audited_spec(self, results: Results) -> dict[str, Any]:
        spec = super().audited_spec(results)
        if not results.scope.sample:  # today's audit might sample or tally the same data
            spec["sample"] = False
        favourable = results.scope.favourable
        if favourable is not None and "criteria" in spec:
            spec["criteria"] = [
                each | {"positive": favourable} if MEASURES[each["metric"]].names_positive else each
                for each in spec["criteria"]
            ]
        return spec

    def repeatable(self, results: Results, version: int) -> dict[str, Any]:
        names = ("tpr", "fpr") if version == 1 else ("selection", "tpr", "fpr")
        counts = [
            [(getattr(rates, name).count, getattr(rates, name).total) for name in names]
            for table in results.rates
            if table.subject == "submitted"
            for group in table.groups
            for rates in group.classes
        ]
        return {"counts": counts, "gaps": results.gaps.model_dump(include={"accuracy", "l1", "l2"})}

    def cautions(self, results: Results) -> list[str]:
        return _of_format_1(results) if results.format_version == 1 else super().cautions(results)


def _with_parts(case: PathExplanation) -> PathExplanation:
    bundles = [
        each.model_copy(update={"parts": re.split(NAMED_IN_BUNDLE, each.description)})
        for each in case.bundles
    ]
    return case.model_copy(update={"bundles": bundles})


def _warned_of(results: Results, finding: Finding) -> Iterator[Doubt]:
    useful = is_shown_useful(results.model.usefulness, results.is_useless)
    yield from doubts.on_the_test(stored_trust(results, useful=useful))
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
    scope = results.scope
    sensitivity = results.sensitivity

    def filled(finding: Finding) -> Finding:
        lead = finding.decisive if finding.verdict == "exceeds" else finding.worst
        return finding.model_copy(update={"lead": lead, "worse_off": _worse_off(results, lead)})

    findings = [filled(finding) for finding in results.findings]
    update = {
        "findings": findings,
        "sensitivity": sensitivity.model_copy(
            update={"unpooled": list(map(filled, sensitivity.unpooled))}
        ),
        "scope": scope.model_copy(update={"left_out": scope.split.get("unlabelled", 0)}),
        "model": results.model.model_copy(
            update={"useless": results.model.no_better_than_commonest}
        ),
        "measures": measure_words("classes"),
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


def _of_format_1(results: Results) -> list[str]:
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


SPREADS = 2.5  # standard deviations that stand in for a range that was not saved


def ranges_by_spread(encoder: Encoder | None) -> list[ColumnRange]:
    """Returns the features' ranges where a folder kept only their means and spreads."""
    columns = []
    for each in encoder.columns if encoder else []:
        own = {"name": each.name, "node_type": each.node_type, "blank": 0.2}
        if each.withheld:
            continue
        if isinstance(each, Categorical):
            columns.append(ColumnRange(categories=each.values, **own))
        elif each.spread:
            reach = SPREADS * each.spread
            columns.append(ColumnRange(low=each.mean - reach, high=each.mean + reach, **own))
    return columns


def _signature(folder: Path, results: Results) -> InputSignature:
    columns = ranges_by_spread(read_trained(folder)[0].encoder)
    scale = _scale_of_format_2(results)
    ends = scale.to_score(np.array([0.15, 0.85])).tolist()
    scores = ColumnRange(name="score", low=ends[0], high=ends[1])
    return InputSignature(columns=columns, scale=scale, scores=scores)


def _scale_of_format_2(results: Results) -> Scale:
    bands = results.model.band_scores
    if results.model.scores_are_probabilities or not bands:
        return Scale(kind="percent" if bands else "probability")
    centre, upper = np.interp([0.5, 0.75], np.arange(len(bands)) / len(bands), bands)
    cutoff = results.model.scale_cutoff
    return Scale(
        kind="points", centre=centre if cutoff is None else cutoff, width=upper - centre or 1
    )
