"""The groups that are too small to judge, which a pass must name and leave out."""

import numpy as np

from auditor.results.findings import Uncleared
from auditor.statistics.estimator import Estimator
from auditor.statistics.intervals import Z
from auditor.statistics.population import STRAY_GROUP

MOST_UNCLEARED = 0.05  # of the people, for an approval in part
# With a margin of error under this share of the tolerance, equal groups all but surely pass.
AMPLE = 1 / 3


def too_small_to_judge(estimator: Estimator, tolerance: float) -> tuple[int, ...]:
    """Returns the groups to leave out: all that stand in the way of a pass, or else the tiniest.

    From the largest group down, each is kept unless its data cannot settle how it compares with
    those that are. Every pair that is left passes by its own interval, so the choice flatters none.
    """
    shares = shares_of(estimator)
    pairs = estimator.every_pair
    undecided = pairs.most > tolerance
    margins = np.maximum(pairs.most - pairs.gap, Z * pairs.spread)  # a rate of 100% has one side
    thin = pairs.groups[:, undecided & (margins > AMPLE * tolerance)]
    unmeasured = (estimator.unmatched | (estimator.sizes < estimator.least_size)).any(axis=0)
    unmeasured |= (estimator.group_sizes < STRAY_GROUP) & estimator.few_rows
    kept = np.zeros(len(shares), dtype=bool)
    for group in np.argsort(-shares, kind="stable"):
        rivals = thin[::-1][thin == group]
        is_minor = shares[group] <= MOST_UNCLEARED and group != estimator.contrast.reference
        kept[group] = not (is_minor and (unmeasured[group] or kept[rivals].any()))
    others_pass = not (undecided & kept[pairs.groups].all(axis=0)).any()
    is_enough = others_pass and kept.sum() > 1 and shares @ ~kept <= MOST_UNCLEARED
    left = ~kept if is_enough else ~kept & estimator.few_rows
    return tuple(np.flatnonzero(left).tolist()) if shares @ left <= MOST_UNCLEARED else ()


def shares_of(estimator: Estimator) -> np.ndarray:
    """Returns each group's share of the people, by weight."""
    rows = estimator.rows
    sizes = np.array([rows.head_weight @ rows.membership(at) for at in range(len(rows.names))])
    return sizes / (sizes.sum() or 1)


def named(estimator: Estimator, tolerance: float) -> list[Uncleared]:
    """Returns the groups that the estimator's rows leave uncleared, each with its reason."""
    pairs = estimator.every_pair
    can_be_told = (pairs.sizes >= STRAY_GROUP).all(axis=0)  # fewer have no figures in a report
    suspect = pairs.among((pairs.gap > tolerance) & (pairs.least > 0) & can_be_told)
    return [
        Uncleared(
            group=estimator.rows.names[group],
            reason="looks_outside" if group in suspect.groups else "too_few",
        )
        for group in estimator.rows.uncleared
    ]
