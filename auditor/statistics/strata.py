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


def stratum_sizes(totals: np.ndarray, whose: np.ndarray | None) -> np.ndarray:
    """(..., strata, 1): one group's people, or else Mantel and Haenszel's weights.

    A stratum that lacks either group has none.
    """
    shared = _shared(totals)
    first, second = shared[..., :1], shared[..., 1:]
    if whose is None:
        return first * second / np.maximum(first + second, EMPTY)
    return np.where(np.asarray(whose)[..., None, None], second, first)


def stratum_weights(totals: np.ndarray, whose: np.ndarray | None) -> np.ndarray:
    """Those sizes as shares. They are NaN if every stratum lacks a group."""
    sizes = stratum_sizes(totals, whose)
    with np.errstate(invalid="ignore"):
        return sizes / sizes.sum(axis=-2, keepdims=True)


def pooled_rates(counts: np.ndarray, totals: np.ndarray, whose: np.ndarray | None) -> np.ndarray:
    """(..., 2): the two rates over that mix."""
    return (stratum_weights(totals, whose) * counts / np.maximum(totals, EMPTY)).sum(axis=-2)


def rates_of_pairs(
    counts: np.ndarray,
    totals: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    worse: Side | None,
) -> np.ndarray:
    """(..., pairs, 2): `pooled_rates` for many pairs, from tallies as (..., strata, groups)."""
    if worse is None:
        pairs = np.stack([first, second], axis=1)
        rates = [pooled_rates(counts[..., pair], totals[..., pair], None) for pair in pairs]
        return np.stack(rates, axis=-2)
    present = (totals > EMPTY).astype(float)
    people = np.swapaxes(totals * present, -1, -2)
    with np.errstate(invalid="ignore", divide="ignore"):
        # Entry (a, b) is over the people of a in the strata that it shares with b.
        shared = people @ present
        own = np.swapaxes(counts * present, -1, -2) @ present / shared
        other = people @ (present * counts / np.maximum(totals, EMPTY)) / shared
    over_first = np.stack([own[..., first, second], other[..., first, second]], axis=-1)
    over_second = np.stack([other[..., second, first], own[..., second, first]], axis=-1)
    leads = np.diff(over_first) + np.diff(over_second)
    return np.where((leads < 0) == (worse == "low"), over_second, over_first)


def _shared(totals: np.ndarray) -> np.ndarray:
    return totals * ((totals[..., :1] > EMPTY) & (totals[..., 1:] > EMPTY))
