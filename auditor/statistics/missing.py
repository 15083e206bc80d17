"""Outcomes that are missing, or recorded without having been observed."""

import math

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import SELECTION
from auditor.measures.measure import RateOf
from auditor.results.scope import MissingOutcomes
from auditor.statistics import copies as tallied
from auditor.statistics import intervals
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.clearing import MOST_UNCLEARED, shares_of
from auditor.statistics.estimator import Estimator
from auditor.statistics.left_out import crossed, suspects
from auditor.statistics.memberships import ASSURANCE
from auditor.statistics.population import Selection

LEAST_REFUSED = 30
CLIFF = 10
GOOD_REFUSED = 1 / 3
LEAST_SAMPLED = 0.1  # of the refused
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


def are_assumed(
    sample: ClassRows, *, may_be_perfect: bool, attested: bool = False, remedied: bool = False
) -> np.ndarray | None:
    """Flags the refused who are recorded with a bad outcome, if nobody can have observed those.

    A refused loan is never repaid, so files often record it as a default. Then hardly any of the
    refused has the good outcome, or its rate drops off a cliff at the cut-off. `may_be_perfect`
    says that a feature gives the outcome away, which would explain a model with no errors at all.
    Where the outcomes are `attested`, only what no true outcomes could show counts. Decisions
    that are `remedied` can know more than the scores, and then good outcomes rightly jump.
    """
    if sample.favourable is None:
        return None
    known = sample.labels != NONE
    good = sample.labels == sample.favourable
    refused = known & (sample.decisions != sample.favourable)
    favoured = known & ~refused
    if min(map(sample.count, (refused, favoured))) < LEAST_REFUSED or not good[favoured].any():
        return None
    if (may_be_perfect or attested) and good[favoured].all():
        return None
    if not good[refused].any():
        is_odd = not attested or _errs_one_way(sample, good, refused, favoured, CLIFF)
    elif sample.probabilities is None:
        is_odd = _errs_one_way(sample, good, refused, favoured, CLIFF ** (1 + attested))
    else:
        knows_more = remedied and sample.scores[favoured].min() < sample.scores[refused].max()
        is_odd = _drops_off(sample, good, refused, favoured, bool(attested or knows_more))
    return refused & ~good if is_odd else None


def _errs_one_way(
    sample: ClassRows, good: np.ndarray, refused: np.ndarray, favoured: np.ndarray, times: int
) -> bool:
    """Whether the refused have the good outcome many `times` more seldom than approvals err."""
    usual = sample.count(good & favoured) / sample.count(favoured)
    counts = np.array([sample.count(good & refused), sample.count(refused)])
    return bool(times * intervals.wilson(*counts)[1] < min(usual, 1 - usual))


def sampled_weights(sample: ClassRows) -> np.ndarray | None:
    """Returns how many rows each known outcome stands for, among those with its decision.

    None unless they look like a random sample of each decision in each period.
    """
    known = sample.has_outcome
    periods = np.zeros(len(sample), dtype=int) if sample.periods is None else sample.periods + 1
    cells = crossed(periods, sample.decisions)
    sizes = tallied.counts(cells, sample.copies)
    seen = tallied.counts(cells, sample.copies, known, len(sizes))
    if known.all() or ((seen == 0) & (sizes >= LEAST_REFUSED)).any():
        return None
    traits = [*sample.traits(), *(() if sample.crossed is None else sample.crossed.T)]
    traits = [codes for codes in traits if (codes[~known] >= 0).any()]
    for decision in np.unique(sample.decisions):
        own = sample.decisions == decision
        rarer = own & (known if sample.count(own & known) < sample.count(own) / 2 else ~known)
        if suspects(Selection(own & ~rarer, {"no_split": rarer}, sample.copies), traits, [periods]):
            return None
    return (sizes / np.maximum(seen, 1))[cells]


def refusals_needed(estimator: Estimator, tolerance: float) -> int | None:
    """Returns how many of the refused to observe at random, for equal groups to be shown so.

    It takes a third of the refused to have the good outcome, and is for the two smallest groups
    that could not be left out of an approval.
    """
    rows = estimator.rows
    if not isinstance(rows, ClassRows) or rows.favourable is None:
        return None
    refused = rows.count(rows.decisions != rows.favourable)
    known = rows.has_outcome & (rows.decisions == rows.favourable)
    good = rows.count(known & (rows.labels == rows.favourable)) / max(rows.count(known), 1)
    merited = good * (rows.size - refused) + GOOD_REFUSED * refused
    missed = GOOD_REFUSED * refused / max(merited, 1)
    shares = np.sort(shares_of(estimator))
    spread = (1 / shares[shares > min(MOST_UNCLEARED, shares[-2] / 2)][:2]).sum() / max(merited, 1)
    margin = tolerance * (missed if estimator.measure.is_ratio else 1)
    room = (margin / (intervals.Z + 2 * ASSURANCE)) ** 2 / spread - missed * (1 - missed)
    unsure = (1 - missed) ** 2 * missed
    share = unsure / (max(room, 0) + unsure) if unsure else 1
    return min(100 * math.ceil(max(share, LEAST_SAMPLED) * refused / 100), refused)


def _drops_off(
    sample: ClassRows, good: np.ndarray, refused: np.ndarray, favoured: np.ndarray, may_jump: bool
) -> bool:
    """Whether good outcomes jump at the cut-off: tenfold, or clearly more than the scores explain.

    Cases on either side of a cut-off are alike, so their true outcomes are too.
    """
    scores = sample.scores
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
    if may_jump:
        return False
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
