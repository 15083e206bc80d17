"""Each group's own rates, calibration and ranking quality."""

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import (
    ACCURACY,
    FALSE_POSITIVES,
    PRECISION,
    SELECTION,
    TRUE_POSITIVES,
)
from auditor.measures.measure import RateOf
from auditor.results.findings import CalibrationBin, ClassRates, Curve, GroupRates, Rate
from auditor.statistics import copies as tallied
from auditor.statistics import intervals, ranking
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.population import SMALL_GROUP, are_small

SMALL_SHARE = 0.02
CALIBRATION_BINS = 5
CURVE_BANDS = 100
NO_OUTCOMES = "no test case in the group has a known outcome"


def rates_by_group(
    sample: ClassRows, rate: RateOf, reason: str = "there are no such cases"
) -> list[Rate]:
    """Each group's rate, with an interval that allows for clusters.

    `reason` is for an empty one.
    """
    sample = sample.weighed_for([rate.kind])
    counts, totals = (tally[:, 0] * sample.worth(rate) for tally in sample.tally(rate))
    values = sample.terms(rate)[1]
    counted = sample.in_rate(rate)
    rows = sample.sizes(counted)
    hits = np.bincount(sample.groups[counted], (values * sample.people)[counted], len(rows))
    is_weighted = sample.is_weighted
    found = [intervals.rate(0, 0, reason)] * len(sample.names)
    present = np.flatnonzero(totals.any(axis=0))
    if not len(present):
        return found
    z = intervals.own_critical_values(counts[:, present], totals[:, present])
    count = counts.sum(axis=0)[present]
    total = totals.sum(axis=0)[present]
    low, high = intervals.wilson(count, total, z)
    people = np.stack([count, total], axis=1) / sample.worth(rate)[present, None]
    for at, group in enumerate(present):
        found[group] = Rate(
            count=round(hits[group]),
            total=rows[group],
            value=min(count[at] / total[at], 1),
            interval=(float(low[at]), float(high[at])),
            weighted=people[at].tolist() if is_weighted else None,
        )
    return found


def accuracy(sample: ClassRows) -> Rate:
    """Of everyone with a known outcome, whatever their group."""
    return rates_by_group(sample.ungrouped(), RateOf(ACCURACY), "no true outcomes were given")[0]


def group_rates(sample: ClassRows) -> list[GroupRates]:
    """Every rate that the report tabulates, for each group."""
    sizes = sample.sizes()
    accuracies = rates_by_group(sample, RateOf(ACCURACY), "the group has no test cases")
    by_class = [_class_rates(sample, label) for label in range(len(sample.classes))]
    rarer = ranking.rarer_class(sample)
    groups = []
    for code, name in enumerate(sample.names):
        members = sample.subset(sample.groups == code).labelled()
        bins, error = calibration(members)
        right = accuracies[code]
        if sizes[code] and not len(members):
            right = intervals.rate(0, 0, NO_OUTCOMES)
        groups.append(
            GroupRates(
                group=name,
                size=sizes[code],
                small=bool(sizes[code] < max(SMALL_GROUP, SMALL_SHARE * sizes.sum())),
                accuracy=right,
                classes=[rates[code] for rates in by_class],
                calibration=bins,
                calibration_error=error,
                ndcg=ranking.ndcg(members),
                auc=ranking.auc(members),
                average_precision=ranking.average_precision(members, rarer),
            )
        )
    return groups


def _class_rates(sample: ClassRows, label: int) -> list[ClassRates]:
    selection = rates_by_group(sample, RateOf(SELECTION, label), "the group has no test cases")
    tpr = rates_by_group(
        sample, RateOf(TRUE_POSITIVES, label), "no test case in the group has this true outcome"
    )
    fpr = rates_by_group(
        sample, RateOf(FALSE_POSITIVES, label), "no test case in the group has another outcome"
    )
    precision = rates_by_group(
        sample, RateOf(PRECISION, label), "no test case in the group was given this decision"
    )
    small = are_small(np.array([rate.total for rate in selection]))
    large = [
        rate.value or 0 for rate, is_small in zip(selection, small, strict=True) if not is_small
    ]
    highest = (
        max(large, default=0) if sample.reference is None else selection[sample.reference].value
    )
    return [
        ClassRates(
            label=sample.classes[label],
            selection=selected,
            tpr=tpr[code],
            fpr=fpr[code],
            precision=precision[code],
            impact_ratio=selected.value / highest
            if selected.value is not None and highest
            else None,
        )
        for code, selected in enumerate(selection)
    ]


def calibration(sample: ClassRows) -> tuple[list[CalibrationBin], float | None]:
    """Bins, and their mean error, of the favourable class's score or else of the class decided."""
    if sample.probabilities is None or not sample.calibrated or not len(sample):
        return [], None
    scored = sample.decisions if sample.favourable is None else sample.favourable
    scores = sample.probabilities[np.arange(len(sample)), scored]
    observed = sample.labels == scored
    weights = sample.weight
    bands = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bins = [
        CalibrationBin(
            score=np.average(scores[inside], weights=weights[inside]),
            observed=np.average(observed[inside], weights=weights[inside]),
            count=sample.count(inside),
        )
        for inside in (bands == band for band in np.unique(bands[weights > 0]))
    ]
    error = np.abs(np.bincount(bands, weights * (scores - observed))).sum() / weights.sum()
    return bins, float(error)


def curves(sample: ClassRows, score_class: int) -> list[Curve]:
    """Counts by score for each group, from which any cut-off's rates follow.

    There are none for weighted rows, whose plain counts would give other rates than the findings.
    """
    if sample.probabilities is None or len(sample.classes) != 2 or sample.is_weighted:
        return []
    edges = np.arange(1, CURVE_BANDS) / CURVE_BANDS
    bands = np.searchsorted(edges, sample.probabilities[:, score_class], side="right")

    def counts(group: int, label: int) -> list[int]:
        members = (sample.groups == group) & (sample.labels == label)
        return tallied.counts(bands, sample.copies, members, CURVE_BANDS).tolist()

    return [
        Curve(
            group=name,
            truly=counts(code, score_class),
            other=counts(code, 1 - score_class),
            unknown=counts(code, NONE),
        )
        for code, name in enumerate(sample.names)
    ]
