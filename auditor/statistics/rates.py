"""Each group's own rates, calibration and ranking quality."""

import numpy as np

from auditor.results.findings import CalibrationBin, ClassRates, GroupRates
from auditor.statistics.intervals import rate
from auditor.statistics.sample import Sample

SMALL_GROUP = 30
SMALL_SHARE = 0.02
CALIBRATION_BINS = 5


def group_rates(sample: Sample) -> list[GroupRates]:
    shape = (len(sample.names), len(sample.classes), len(sample.classes))
    known = sample.groups >= 0
    confusion = np.zeros(shape, dtype=int)
    np.add.at(confusion, (sample.groups[known], sample.labels[known], sample.decisions[known]), 1)
    sizes = confusion.sum(axis=(1, 2))
    highest = (confusion.sum(axis=1) / np.maximum(sizes, 1)[:, None]).max(axis=0)
    groups = []
    for code, (name, matrix, size) in enumerate(zip(sample.names, confusion, sizes, strict=True)):
        bins = _calibration(sample, sample.groups == code)
        error = sum(b.count * abs(b.score - b.observed) for b in bins) / size if bins else None
        groups.append(
            GroupRates(
                group=name,
                size=size,
                small=bool(size < max(SMALL_GROUP, SMALL_SHARE * sizes.sum())),
                accuracy=rate(matrix.trace(), size, "the group has no test cases"),
                classes=[
                    _class_rates(matrix, at, label, highest[at])
                    for at, label in enumerate(sample.classes)
                ],
                calibration=bins,
                calibration_error=error,
                ndcg=_ndcg(sample, sample.groups == code),
            )
        )
    return groups


def _class_rates(confusion: np.ndarray, at: int, label: str, highest: float) -> ClassRates:
    size, hits = confusion.sum(), confusion[at, at]
    actual, decided = confusion[at].sum(), confusion[:, at].sum()
    return ClassRates(
        label=label,
        selection=rate(decided, size, "the group has no test cases"),
        tpr=rate(hits, actual, "no test case in the group has this true outcome"),
        fpr=rate(decided - hits, size - actual, "no test case in the group has another outcome"),
        precision=rate(hits, decided, "no test case in the group was given this decision"),
        impact_ratio=decided / size / highest if size and highest else None,
    )


def _calibration(sample: Sample, members: np.ndarray) -> list[CalibrationBin]:
    """Of the favourable class's score or, without one, of the score of the class decided."""
    if sample.probabilities is None:
        return []
    nodes = np.flatnonzero(members)
    scored = sample.decisions[nodes] if sample.favourable is None else sample.favourable
    scores, observed = sample.probabilities[nodes, scored], sample.labels[nodes] == scored
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        CalibrationBin(
            score=scores[inside].mean(), observed=observed[inside].mean(), count=inside.sum()
        )
        for inside in (bins == value for value in np.unique(bins))
    ]


def _ndcg(sample: Sample, members: np.ndarray) -> float | None:
    """How well the group's own positives are ranked. Tied scores share their mean gain."""
    if sample.probabilities is None or len(sample.classes) != 2:
        return None
    positive = 1 if sample.favourable is None else sample.favourable
    relevant = sample.labels[members] == positive
    if not relevant.any():
        return None
    _, tie, sizes = np.unique(
        -sample.probabilities[members, positive], return_inverse=True, return_counts=True
    )
    discounts = 1 / np.log2(np.arange(len(relevant)) + 2)
    gains = np.repeat(np.bincount(tie, relevant) / sizes, sizes)
    return float(gains @ discounts / discounts[: relevant.sum()].sum())
