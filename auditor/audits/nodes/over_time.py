"""`audit trend`: the leading finding over several audits, in date order."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from auditor.audits.nodes.old_rules import as_read_today
from auditor.audits.nodes.predictions import read_predictions
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.results.audit import FORMAT_VERSION, Results
from auditor.results.findings import Finding
from auditor.results.periods import Trend
from auditor.statistics.sample import Sample
from auditor.statistics.trend import trend
from auditor.tasks.nodes.findings import finding_on
from auditor.tasks.nodes.held_out import HeldOut


def over_time(audits: dict[str, tuple[Path, Results, int]]) -> tuple[Trend, list[Finding]]:
    """Each audit is judged alone, as in its own report, so that a later one softens no breach."""
    if len({(*r.scope.classes, r.scope.favourable) for _, r, _ in audits.values()}) > 1:
        raise InputError("These audits have other outcomes, so they cannot be compared.")
    read = {}
    for period, (folder, results, at) in audits.items():
        held_out = read_predictions(folder, results)[0]
        if results.format_version < FORMAT_VERSION:
            held_out = as_read_today(results, held_out)
        read[period] = held_out, at

    def comparable(period: str, sample: Sample) -> Sample:
        if any(each.scope.tallied for _, each, _ in audits.values()):  # each has its own steps
            return replace(sample, probabilities=None)
        return _in_own_units(sample, audits[period][1])

    return trend_over(read, results.findings[at], comparable)


def trend_over(
    audits: dict[str, tuple[HeldOut, int]],
    leading: Finding,
    rescaled: Callable[[str, Sample], Sample] = lambda _, sample: sample,
) -> tuple[Trend, list[Finding]]:
    """Each audit has its held-out cases, and the position of the requirement to follow."""
    samples = {}
    findings = []
    for period, (held_out, at) in audits.items():
        requirement = held_out.requirements[at]
        samples[period] = rescaled(period, held_out.cases.sample(held_out.outputs, requirement))
        findings.append(finding_on(held_out.cases, held_out.outputs, requirement))
    names = list(dict.fromkeys(name for sample in samples.values() for name in sample.names))
    aligned = {period: _with_groups(sample, names) for period, sample in samples.items()}
    return trend(aligned, requirement.signed_gap, leading.lead), findings


def _in_own_units(sample: Sample, results: Results) -> Sample:
    """Each audit maps points between 0 and 1 by its own data, which would hide any drift."""
    bands = results.model.band_scores
    if results.model.scores_are_probabilities or sample.probabilities is None or not bands:
        return sample
    scores = sample.probabilities[:, sample.classes.index(results.model.score_class or "")]
    points = np.interp(scores, np.arange(len(bands)) / len(bands), bands)
    return replace(sample, probabilities=np.stack([points, points], axis=1))


def _with_groups(sample: Sample, names: list[str]) -> Sample:
    codes = np.array([*map(names.index, sample.names), NONE])
    regrouped = sample.regrouped(codes[sample.groups], names)
    if sample.chances is None:
        return regrouped
    return replace(regrouped, chances=sample.chances @ np.eye(len(names))[codes[:-1]])
