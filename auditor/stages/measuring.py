"""Findings, rates and checks, all on the test nodes."""

import numpy as np

from auditor.graph.graph import SPLITS
from auditor.graph.groups import Grouping
from auditor.graph.source import Source
from auditor.models.model import Outputs
from auditor.results.findings import Change, Finding, GroupingRates, Sensitivity
from auditor.results.record import Subject
from auditor.results.scope import ModelSummary, Scope
from auditor.spec.schema import Criterion
from auditor.stages.setting import Setting
from auditor.stages.submitting import Submitted
from auditor.statistics import sensitivity
from auditor.statistics.findings import assess, not_assessable
from auditor.statistics.gaps import criterion_by_chance
from auditor.statistics.intervals import rate
from auditor.statistics.paired import accuracy_change, criterion_change
from auditor.statistics.profile import LEAK_AUC, profile, revealing
from auditor.statistics.rates import group_rates

IN_SAMPLE = "under the paper’s protocol the mask saw the test labels, so no verdict is issued"


def scope(setting: Setting, source: Source) -> Scope:
    dataset, known, links = setting.dataset, setting.dataset.known, setting.dataset.graph.links
    return Scope(
        source=source.description,
        synthetic=setting.spec.data.synthetic,
        nodes=links.size,
        edges=links.count,
        features=len(dataset.graph.feature_names),
        directed=links.directed,
        weighted=links.weights is not None,
        label=source.label,
        classes=known.classes,
        favourable=None if known.favourable is None else known.classes[known.favourable],
        split={name: len(known.nodes(part)) for part, name in enumerate(SPLITS)},
        split_supplied=source.split is not None,
        clusters=len(np.unique(setting.clusters[dataset.test])),
        notes=dataset.notes,
        groupings=[profile(dataset, grouping) for grouping in dataset.groupings],
        leaks=revealing(dataset.graph, dataset.labels, known.classes, LEAK_AUC),
    )


def accuracy_from(setting: Setting, before: np.ndarray, after: np.ndarray) -> Change:
    """The paired change in test accuracy between two sets of decisions."""
    test = setting.dataset.test
    labels = setting.dataset.labels[test]
    return accuracy_change(
        before[test] == labels, after[test] == labels, setting.clusters[test], setting.seed
    )


def model_summary(
    setting: Setting, submitted: Submitted, no_edges: np.ndarray | None
) -> ModelSummary:
    test, classes, rule = setting.dataset.test, setting.dataset.known.classes, submitted.rule
    labels, decisions = setting.dataset.labels[test], submitted.outputs.decisions
    counts, right = np.bincount(labels), (decisions[test] == labels).sum()
    bare = None if no_edges is None else (rule.outputs(no_edges[test]).decisions == labels).sum()
    return ModelSummary(
        access=submitted.access,
        design=submitted.design,
        has_scores=submitted.outputs.probabilities is not None,
        score_class=classes[_scored_class(setting, submitted)] if len(classes) == 2 else None,
        cutoff=rule.cutoff,
        accuracy=rate(right, len(test)),
        commonest_class=classes[counts.argmax()],
        commonest=rate(counts.max(), len(test)),
        lead=accuracy_from(setting, np.full_like(decisions, counts.argmax()), decisions),
        no_better_than_commonest=bool(right <= counts.max()),
        no_edges=None if bare is None else rate(bare, len(test)),
        notes=submitted.notes,
    )


def _scored_class(setting: Setting, submitted: Submitted) -> int:
    choices = (submitted.rule.score_class, setting.dataset.known.favourable, 1)
    return next(choice for choice in choices if choice is not None)


def findings(setting: Setting, subjects: dict[Subject, Outputs]) -> list[Finding]:
    return [
        _finding(setting, subjects, subject, grouping, criterion)
        for subject in subjects
        for grouping in setting.dataset.groupings
        for criterion in setting.spec.criteria
    ]


def _finding(
    setting: Setting,
    subjects: dict[Subject, Outputs],
    subject: Subject,
    grouping: Grouping,
    criterion: Criterion,
) -> Finding:
    if subject == "mitigated" and setting.spec.mitigation.protocol == "paper":
        return not_assessable(grouping.key, criterion, subject, IN_SAMPLE)
    sample = setting.sample(subjects[subject], grouping)
    finding = assess(sample, grouping.key, criterion, subject)
    if finding.value is None:
        return finding
    if subject == "submitted":
        return finding.model_copy(
            update={"chance": criterion_by_chance(sample, criterion.metric, setting.seed)}
        )
    submitted = setting.sample(subjects["submitted"], grouping)
    return finding.model_copy(
        update={"change": criterion_change(submitted, sample, criterion.metric, setting.seed)}
    )


def rates(setting: Setting, subjects: dict[Subject, Outputs]) -> list[GroupingRates]:
    return [
        GroupingRates(
            grouping=grouping.key,
            subject=subject,
            groups=group_rates(setting.sample(outputs, grouping)),
        )
        for subject, outputs in subjects.items()
        for grouping in setting.dataset.groupings
    ]


def variations(setting: Setting, submitted: Submitted) -> Sensitivity:
    dataset, criterion, outputs = setting.dataset, setting.spec.criteria[0], submitted.outputs
    sample, by_degree = setting.sample(outputs), []
    for grouping in dataset.groupings:
        if grouping.by == ["degree"] and grouping.threshold is not None:
            degree = dataset.graph.links.degree
            by_degree = sensitivity.over_thresholds(
                sample, degree, dataset.test, grouping.threshold, criterion
            )
    scored, cutoff = _scored_class(setting, submitted), submitted.rule.cutoff or 0.5
    bounds = (
        sensitivity.unknown_bounds(setting.sample(outputs, grouping), grouping, criterion.metric)
        for grouping in dataset.groupings
    )
    return Sensitivity(
        degree=by_degree,
        cutoff=sensitivity.over_cutoffs(sample, setting.grouping, scored, cutoff, criterion),
        unknown=[bound for bound in bounds if bound],
        unpooled=[
            assess(setting.sample(outputs, grouping.unpooled), grouping.key, each, "submitted")
            for grouping in dataset.groupings
            if grouping.unpooled
            for each in setting.spec.criteria
        ],
    )
