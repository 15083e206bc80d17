"""`audit trend`: the leading finding over several audits, in date order."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from auditor.audits.nodes.predictions import NodeResults, Predictions
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.results.audit import NodeAudit, Results
from auditor.results.findings import Finding
from auditor.results.periods import Trend
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.rows import Rows
from auditor.statistics.trend import trend


def over_time(
    read: Callable[[Path, NodeResults], Predictions[NodeResults]],
    audits: Mapping[str, tuple[Path, NodeResults, int]],
) -> tuple[Trend, list[Finding]]:
    """Each audit is judged alone, as in its own report, so that a later one softens no breach."""
    scopes = [results.scope for _, results, _ in audits.values()]
    if len({(*each.classes, each.favourable) for each in scopes}) > 1:
        raise InputError("These audits have other outcomes, so they cannot be compared.")
    any_tallied = any(each.tallied for each in scopes)
    periods = {}
    findings = []
    for period, (folder, results, at) in audits.items():
        held_out = read(folder, results).as_read_today
        requirement = held_out.requirements[at]
        rows = held_out.cases.rows(held_out.outputs, requirement).kept()
        periods[period] = _on_one_scale(rows, results, any_tallied)
        findings.append(held_out.cases.finding(held_out.outputs, requirement))
    names = list(dict.fromkeys(name for rows in periods.values() for name in rows.names))
    aligned = {period: _with_groups(rows, names) for period, rows in periods.items()}
    return trend(aligned, requirement.measure, results.findings[at].lead), findings


def _on_one_scale(rows: Rows, results: NodeAudit, any_tallied: bool) -> Rows:
    """Each audit maps points between 0 and 1 by its own data, which would hide any drift."""
    if not isinstance(rows, ClassRows) or not isinstance(results, Results):
        return rows
    if any_tallied:  # each tally has its own steps
        return replace(rows, probabilities=None)
    bands = results.model.band_scores
    if results.model.scores_are_probabilities or rows.probabilities is None or not bands:
        return rows
    scores = rows.probabilities[:, rows.classes.index(results.model.score_class or "")]
    points = np.interp(scores, np.arange(len(bands)) / len(bands), bands)
    return replace(rows, probabilities=np.stack([points, points], axis=1))


def _with_groups(rows: Rows, names: list[str]) -> Rows:
    codes = np.array([*map(names.index, rows.names), NONE])
    regrouped = rows.regrouped(codes[rows.groups], names)
    if rows.chances is None:
        return regrouped
    return replace(regrouped, chances=rows.chances @ np.eye(len(names))[codes[:-1]])
