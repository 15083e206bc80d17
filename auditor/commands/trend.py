"""`audit trend`: the leading finding over several audits, in date order."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from auditor.errors import InputError
from auditor.folder.old_rules import as_read_today
from auditor.folder.opening import open_as
from auditor.folder.predictions import read_predictions
from auditor.graph.graph import NONE
from auditor.report.trend import trend_documents
from auditor.results.audit import FORMAT_VERSION, Results
from auditor.results.findings import Finding
from auditor.statistics.sample import Sample
from auditor.statistics.trend import trend
from auditor.tasks.classification.findings import finding_on


def trend_files(folders: list[Path], *, pdf: bool) -> dict[str, bytes]:
    """The report's files. Each verdict is made again, allowing for the number of audits."""
    audits = sorted(
        ((open_as(each, Results, "audit trend")[0], each) for each in folders),
        key=lambda pair: pair[0].about.date,
    )
    if len({results.audit_id for results, _ in audits}) < max(len(audits), 2):
        raise InputError("A trend needs two or more audits, each given once.")
    latest = audits[-1][0]
    leading = latest.findings[latest.leading]
    dates = Counter(results.about.date for results, _ in audits)
    samples = {}
    findings = []
    for results, folder in audits:
        date = results.about.date
        period = f"{date} ({results.audit_id[:6]})" if dates[date] > 1 else str(date)
        held_out, _ = read_predictions(folder, results)
        if results.format_version < FORMAT_VERSION:
            held_out = as_read_today(results, held_out)
        requirement = held_out.requirements[_position(leading, latest, results, folder)]
        samples[period] = held_out.cases.sample(held_out.outputs, requirement)
        finding = finding_on(held_out.cases, held_out.outputs, requirement, looks=len(audits))
        samples[period] = _in_own_units(samples[period], results)
        findings.append(finding.model_copy(update={"period": period}))
    names = list(dict.fromkeys(name for sample in samples.values() for name in sample.names))
    aligned = {period: _with_groups(sample, names) for period, sample in samples.items()}
    moved = trend(aligned, requirement.measure, leading.lead)
    return trend_documents([results for results, _ in audits], moved, findings, pdf)


def _position(leading: Finding, latest: Results, results: Results, folder: Path) -> int:
    """Where an audit has the finding that leads the latest one."""
    if (results.scope.classes, results.scope.favourable) != (
        latest.scope.classes,
        latest.scope.favourable,
    ):
        raise InputError(
            f"{folder} has other outcomes than the latest audit, so they cannot be compared."
        )
    for at, each in enumerate(results.findings):
        if each.subject_matter == leading.subject_matter:
            return at
    raise InputError(
        f"{folder} has no finding on {leading.metric} by {leading.grouping}, which leads the"
        " latest audit."
    )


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
    return sample.regrouped(codes[sample.groups], names)
