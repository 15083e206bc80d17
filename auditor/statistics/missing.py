"""Outcomes that are missing, or recorded without having been observed."""

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import SELECTION
from auditor.measures.measure import RateOf
from auditor.results.scope import MissingOutcomes
from auditor.statistics import copies as tallied
from auditor.statistics import intervals
from auditor.statistics.class_rows import ClassRows

LEAST_REFUSED = 30
CLIFF = 10
LEAST_JUMP = 0.1
SEPARATED = 0.9  # a rate just above the cut-off that shows scores with nobody near it


def missing_outcomes(sample: ClassRows) -> MissingOutcomes | None:
    """How many outcomes are unknown under each decision. None if all are known, or none is."""
    missing = sample.labels == NONE
    if not missing.any() or missing.all():
        return None
    by_decision = {
        name: intervals.rate(sample.count(missing & decided), sample.count(decided))
        for label, name in enumerate(sample.classes)
        if (decided := sample.terms(RateOf(SELECTION, label))[1] > 0).any()
    }
    return MissingOutcomes(
        missing=intervals.rate(sample.count(missing), sample.size),
        by_decision=by_decision,
        follow_decision=sample.outcomes_follow_decision,
    )


def are_assumed(sample: ClassRows, *, may_be_perfect: bool) -> np.ndarray | None:
    """Flags the refused who are recorded with a bad outcome, if nobody can have observed those.

    A refused loan is never repaid, so files often record it as a default. Then none of the refused
    has the good outcome, or its rate drops off a cliff at the cut-off. `may_be_perfect` says that
    a feature gives the outcome away, which would explain a model with no errors at all.
    """
    if sample.favourable is None:
        return None
    known = sample.labels != NONE
    good = sample.labels == sample.favourable
    refused = known & (sample.decisions != sample.favourable)
    favoured = known & ~refused
    if min(map(sample.count, (refused, favoured))) < LEAST_REFUSED or not good[favoured].any():
        return None
    if may_be_perfect and good[favoured].all():
        return None
    if good[refused].any() and not _drops_off(sample, good, refused, favoured):
        return None
    return refused & ~good


def _drops_off(
    sample: ClassRows, good: np.ndarray, refused: np.ndarray, favoured: np.ndarray
) -> bool:
    """Whether good outcomes jump at the cut-off: tenfold, or clearly more than the scores explain.

    Cases on either side of a cut-off are alike, so their true outcomes are too.
    """
    if sample.probabilities is None:
        return False
    scores = sample.probabilities[:, sample.favourable]
    count = max(LEAST_REFUSED, min(map(sample.count, (refused, favoured))) // 10)
    below, further_below = _nearest(sample, refused, -scores, count)
    above, further_above = _nearest(sample, favoured, scores, count)

    def mean(values: np.ndarray, rows: np.ndarray) -> float:
        return float(np.average(values[rows], weights=sample.people[rows]))

    def interval(rows: np.ndarray) -> intervals.Bounds:
        return intervals.wilson(np.array(sample.count(good & rows)), np.array(sample.count(rows)))

    below_at_most = interval(below)[1]
    if CLIFF * below_at_most < mean(good, above) < SEPARATED:
        return True
    steps = [mean(scores, above) - mean(scores, below)]
    for near, far in ((below, further_below), (above, further_above)):
        steps.append(abs(mean(good, near) - mean(good, far)) if far.any() else 1)
    return bool(interval(above)[0] - below_at_most > max(steps) + LEAST_JUMP)


def _nearest(
    sample: ClassRows, side: np.ndarray, distance: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Flags the `count` rows of a side that are nearest the cut-off, with ties, then the next."""
    bands = []
    for _ in range(2):
        last = min(count, sample.count(side)) - 1
        copies = None if sample.copies is None else sample.copies[side]
        farthest = tallied.ranked(distance[side], last, copies) if side.any() else -np.inf
        bands.append(side & (distance <= farthest))
        side = side & ~bands[-1]
    return bands[0], bands[1]
