"""One rate compared between every pair of groups, overall or within strata."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chndtr, ndtri

from auditor.measures.measure import RateOf
from auditor.statistics import intervals
from auditor.statistics.intervals import Bounds

FAR_END = 0.9  # of the 5% of misses that a gap pooled over strata is allowed; the rest are near
FEW_CLUSTERS = 8
CANCELLING_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of groups in which a rate is defined. A gap is a difference, or 1 − ratio.

    `groups`, `rates` and `sizes` are (2, pairs), the group with the lower rate first. `z` is
    (3, pairs): the critical values for the least that each gap could be, for its own 95% interval,
    and for the most that it could be.
    `errors` are standard errors, of the difference or the log ratio, where strata were pooled.
    """

    rate: RateOf
    of_ratio: bool
    groups: np.ndarray
    rates: np.ndarray
    sizes: np.ndarray
    z: np.ndarray
    errors: np.ndarray | None = None

    @cached_property
    def gap(self) -> np.ndarray:
        lower, higher = self.rates
        if self.of_ratio:
            return 1 - np.divide(lower, higher, out=np.ones(len(lower)), where=higher > 0)
        return higher - lower

    def signed_bounds(self, times: float = 1) -> Bounds:
        """Of the higher rate less the lower, or the lower over the higher, at each level in `z`."""
        if self.errors is None:
            lower, higher = zip(times * self.rates * self.sizes, times * self.sizes, strict=True)
            if self.of_ratio:
                return intervals.koopman(*lower, *higher, self.z)
            return intervals.newcombe(*higher, *lower, self.z)
        half = self.z * self.errors / np.sqrt(times)
        if not self.of_ratio:
            return self.gap - half, self.gap + half
        # The log of a rate of zero has no spread, so half a case stands in for it.
        lower, higher = np.maximum(self.rates, 0.5 / self.sizes)
        growth = np.exp(np.minimum(half, 50))
        return (1 - self.gap) / growth, lower / higher * growth

    def bounds(self, times: float = 1) -> Bounds:
        """The least and the most that each gap could be, in a sample `times` as large."""
        floor, ceiling = self.signed_bounds(times)
        if self.of_ratio:
            return np.maximum(1 - ceiling[0], 0), 1 - np.minimum(floor[2], 1 / ceiling[2])
        return np.maximum(floor[0], 0), np.minimum(np.maximum(ceiling[2], -floor[2]), 1)

    @cached_property
    def least(self) -> np.ndarray:
        return self.bounds()[0]

    @cached_property
    def spread(self) -> np.ndarray:
        """The standard error of each gap that its own 95% interval implies, on the side of zero."""
        floor, ceiling = self.signed_bounds()
        near = 1 - np.minimum(ceiling[1], 1e6) if self.of_ratio else floor[1]
        return np.maximum(self.gap - near, 1e-9) / intervals.Z


def compare(
    rate: RateOf,
    counts: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    alpha: float,
    of_ratio: bool,
) -> Pairs:
    """From tallies of shape (clusters, strata, groups), and each group's `Sample.worth`.

    `alpha` is for the least of each gap.
    Any one comparison could overstate the worst gap, so the least is corrected for all of them.
    To understate it, the truly worst comparison must itself miss, which needs no correction.
    """
    levels = (alpha, intervals.ALPHA)
    if counts.shape[1] > 1:
        return _within_strata(rate, counts, totals, worth, alpha, of_ratio)
    counts = counts[:, 0] * worth
    totals = totals[:, 0] * worth
    sizes = totals.sum(axis=0)
    rates = np.minimum(counts.sum(axis=0) / np.maximum(sizes, 1e-300), 1)
    present = np.flatnonzero(sizes)
    present = present[np.argsort(rates[present], kind="stable")]
    places = np.triu_indices(len(present), 1)
    z = [
        intervals.critical_values(counts[:, present], totals[:, present], level, of_ratio=of_ratio)[
            places
        ]
        for level in levels
    ]
    groups = present[np.stack(places)]
    return Pairs(rate, of_ratio, groups, rates[groups], sizes[groups], np.stack([*z, z[1]]))


def pooled_rates(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Two groups' rates under Mantel and Haenszel's weights, from (..., strata, 2) to (..., 2)."""
    weights = _stratum_weights(totals)
    with np.errstate(invalid="ignore"):
        rates = counts / np.maximum(totals, 1e-9)
        return (weights * rates).sum(axis=-2) / weights.sum(axis=-2)


def _stratum_weights(totals: np.ndarray) -> np.ndarray:
    totals = np.where(totals > 1e-9, totals, 0)
    return totals.prod(axis=-1, keepdims=True) / np.maximum(
        totals.sum(axis=-1, keepdims=True), 1e-9
    )


def comparable(totals: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of groups that share a stratum, from (clusters, strata, groups)."""
    filled = totals.any(axis=0).astype(int)
    shared = filled.T @ filled
    return [pair for pair in itertools.combinations(range(len(shared)), 2) if shared[pair]]


def _within_strata(
    rate: RateOf,
    counts: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    alpha: float,
    of_ratio: bool,
) -> Pairs:
    levels = (2 * (1 - FAR_END) * alpha, intervals.ALPHA, 2 * FAR_END * intervals.ALPHA)
    columns = []
    for pair in comparable(totals):
        rates = pooled_rates(counts.sum(axis=0)[:, pair], totals.sum(axis=0)[:, pair])
        order = np.argsort(rates, kind="stable")
        groups = np.array(pair)[order]
        shared = np.all(totals[..., groups].sum(axis=0) > 0, axis=1)
        own_counts = counts[..., groups][:, shared]
        own_totals = totals[..., groups][:, shared]
        error, z = _pooled_error(own_counts, own_totals, worth[groups], levels, of_ratio)
        sizes = own_totals.sum(axis=(0, 1)) * worth[groups]
        columns.append((groups, np.minimum(rates[order], 1), sizes, z, error))
    return Pairs(rate, of_ratio, *(np.array(column).T for column in zip(*columns, strict=True)))


def _pooled_error(
    counts: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    levels: tuple[float, ...],
    of_ratio: bool,
) -> tuple[float, list[float]]:
    """The standard error if cases were independent, and critical values that allow for clusters.

    The tallies are (clusters, strata, 2). The clusters' variance is by the jackknife.
    """
    hits = counts.sum(axis=0)
    sizes = totals.sum(axis=0)
    least = 0.5 / (sizes.sum(axis=0) * worth)
    rates = np.maximum(pooled_rates(hits, sizes), least)
    scale = 1 / rates if of_ratio else np.ones(2)
    weights = _stratum_weights(sizes) / _stratum_weights(sizes).sum()
    error = np.sqrt((weights**2 * _variances(hits * worth, sizes * worth) * scale**2).sum())
    filled = totals.any(axis=(1, 2))
    without = pooled_rates(hits - counts[filled], sizes - totals[filled])
    without = np.log(np.maximum(without, least)) if of_ratio else without
    left_out = np.diff(without[np.isfinite(without).all(axis=1)], axis=1)
    jackknife = np.sqrt((len(left_out) - 1) * left_out.var()) if len(left_out) > 1 else 0
    by_cluster = totals.sum(axis=1)
    freedom = intervals.degrees_of_freedom(by_cluster)[0, 1]
    stretch = intervals.design_effect((jackknife / error) ** 2, freedom) ** 0.5
    z = [ndtri(1 - level / 2) * stretch for level in levels]
    if freedom > FEW_CLUSTERS:
        return float(error), z
    # So few clusters cannot show how they vary. What the strata explain is taken out first.
    residuals = (counts - hits / sizes * totals).sum(axis=1)
    unexplained = residuals + hits.sum(axis=0) / sizes.sum(axis=0) * by_cluster
    borrowed = [
        intervals.critical_values(
            unexplained * worth, by_cluster * worth, level, of_ratio=of_ratio
        )[0, 1]
        for level in levels
    ]
    return float(error), np.maximum(z, borrowed).tolist()


def _variances(hits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of each stratum's rates. Small strata borrow from their group, and a group from a coin."""
    overall = (hits.sum(axis=0) + 1) / (sizes.sum(axis=0) + 2)
    steadied = (hits + overall) / (sizes + 1)
    return steadied * (1 - steadied) / sizes


def strata_disagree(hits: np.ndarray, sizes: np.ndarray, tolerance: float, effect: float) -> bool:
    """Whether two groups' gaps in single strata, either way, are too wide to be all within it.

    The effective counts are (strata, 2), and `effect` is the design effect of the pooled gap.
    """
    shared = (sizes > 0).all(axis=1)
    variances = _variances(hits[shared], sizes[shared]).sum(axis=1) * effect
    return jointly_past(np.diff(hits[shared] / sizes[shared], axis=1)[:, 0], variances, tolerance)


def jointly_past(gaps: np.ndarray, variances: np.ndarray, tolerance: float) -> bool:
    """By the noncentral chi-squared that the gaps would follow if each were at the tolerance."""
    seen = (gaps**2 / variances).sum()
    return bool(chndtr(seen, len(gaps), (tolerance**2 / variances).sum()) > 1 - CANCELLING_LEVEL)


def widest_gaps(counts: np.ndarray, totals: np.ndarray, *, of_ratio: bool) -> np.ndarray:
    """Each rate's widest gap, from (..., strata, groups) to (...); NaN where there is none."""
    if counts.shape[-2] == 1:
        with np.errstate(invalid="ignore"):
            return _widest(counts[..., 0, :] / totals[..., 0, :], of_ratio)
    gaps = [
        _widest(pooled_rates(counts[..., pair], totals[..., pair]), of_ratio)
        for pair in itertools.combinations(range(counts.shape[-1]), 2)
    ]
    return np.fmax.reduce(gaps, axis=0)


def _widest(rates: np.ndarray, of_ratio: bool) -> np.ndarray:
    highest = np.fmax.reduce(rates, axis=-1)
    lowest = np.fmin.reduce(rates, axis=-1)
    with np.errstate(invalid="ignore"):
        gaps = 1 - lowest / highest if of_ratio else highest - lowest
    return np.where(np.isfinite(rates).sum(axis=-1) > 1, gaps, np.nan)
