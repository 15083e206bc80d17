"""Two groups' rates over one common mix of strata. Tallies end in the axes (strata, 2)."""

import numpy as np

from auditor.measures.measure import Side

EMPTY = 1e-9


def whose_mix(counts: np.ndarray, totals: np.ndarray, worse: Side | None) -> np.ndarray | None:
    """Which of the two is worse served, each judged in the strata that its own people are in.

    `worse` is the side at a disadvantage. Without one, the mix is neither group's.
    """
    if worse is None:
        return None
    shared = _shared(totals)
    second_leads = np.diff(counts / np.maximum(totals, EMPTY), axis=-1)
    leads = (shared * second_leads).sum(axis=-2) / np.maximum(shared.sum(axis=-2), EMPTY)
    return (leads.sum(axis=-1) < 0) == (worse == "low")


def stratum_weights(totals: np.ndarray, whose: np.ndarray | None) -> np.ndarray:
    """(..., strata, 1), adding up to 1: one group's people, or else Mantel and Haenszel's weights.

    A stratum that lacks either group has none. They are NaN if every stratum does.
    """
    shared = _shared(totals)
    if whose is None:
        sizes = np.maximum(shared.sum(axis=-1, keepdims=True), EMPTY)
        weights = shared.prod(axis=-1, keepdims=True) / sizes
    else:
        weights = np.where(np.asarray(whose)[..., None, None], shared[..., 1:], shared[..., :1])
    with np.errstate(invalid="ignore"):
        return weights / weights.sum(axis=-2, keepdims=True)


def pooled_rates(counts: np.ndarray, totals: np.ndarray, whose: np.ndarray | None) -> np.ndarray:
    """(..., 2): the two rates over that mix."""
    return (stratum_weights(totals, whose) * counts / np.maximum(totals, EMPTY)).sum(axis=-2)


def _shared(totals: np.ndarray) -> np.ndarray:
    return totals * (totals > EMPTY).all(axis=-1, keepdims=True)
