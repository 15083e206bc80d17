"""One rate compared between every pair of groups, overall or within strata."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chndtr

from auditor.measures.measure import Side
from auditor.statistics import intervals
from auditor.statistics.intervals import Bounds
from auditor.statistics.strata import rates_of_pairs
from auditor.statistics.stratified_errors import in_batches

FAR_END = 0.9  # of the 5% of misses that a gap pooled over strata is allowed; the rest are near
CANCELLING_LEVEL = 0.01


@dataclass(frozen=True)
class Contrast:
    """How groups are set against one another: each against each, or against a `reference`.

    Strata are weighed by the people of the group on the `worse` side, if that is given.
    """

    of_ratio: bool = False
    reference: int | None = None
    worse: Side | None = None

    def pairs(self, groups: np.ndarray) -> np.ndarray:
        """(2, pairs) of these groups, each pair in their order."""
        pairs = groups[np.stack(np.triu_indices(len(groups), 1))]
        return pairs if self.reference is None else pairs[:, (pairs == self.reference).any(axis=0)]


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of groups in which a rate is defined. A gap is a difference, or 1 − ratio.

    `groups`, `rates` and `sizes` are (2, pairs), the group with the lower rate first. `z` is
    (3, pairs): the critical values for the least that each gap could be, for its own 95% interval,
    and for the most that it could be.
    `errors` are standard errors, of the difference or the log ratio, where strata were pooled.
    """

    of_ratio: bool
    groups: np.ndarray
    rates: np.ndarray
    sizes: np.ndarray
    z: np.ndarray
    errors: np.ndarray | None = None

    def among(self, chosen: np.ndarray) -> "Pairs":
        """The pairs that are flagged."""
        errors = None if self.errors is None else self.errors[chosen]
        arrays = {
            name: getattr(self, name)[:, chosen] for name in ("groups", "rates", "sizes", "z")
        }
        return replace(self, errors=errors, **arrays)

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

    @property
    def size_of_gap(self) -> np.ndarray:
        """Each gap, even if its two rates have changed places."""
        return replace(self, rates=np.sort(self.rates, axis=0)).gap

    @cached_property
    def spread(self) -> np.ndarray:
        """The standard error of each gap that its own 95% interval implies, on the side of zero."""
        floor, ceiling = self.signed_bounds()
        near = 1 - np.minimum(ceiling[1], 1e6) if self.of_ratio else floor[1]
        return np.maximum(self.gap - near, 1e-9) / intervals.Z


def compare(
    counts: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    alpha: float,
    contrast: Contrast,
) -> Pairs:
    """From tallies of shape (clusters, strata, groups), and each group's `ClassRows.worth`.

    `alpha` is the level for the least of each gap.
    """
    if counts.shape[1] > 1:
        return _within_strata(counts, totals, worth, alpha, contrast)
    of_ratio = contrast.of_ratio
    counts = counts[:, 0] * worth
    totals = totals[:, 0] * worth
    sizes = totals.sum(axis=0)
    rates = np.minimum(counts.sum(axis=0) / np.maximum(sizes, 1e-300), 1)
    present = np.flatnonzero(sizes)
    groups = contrast.pairs(present[np.argsort(rates[present], kind="stable")])
    places = tuple(np.searchsorted(present, groups))
    tallies = (counts[:, present], totals[:, present])
    z = [
        intervals.critical_values(*tallies, level, of_ratio=of_ratio)[places]
        for level in (alpha, intervals.ALPHA)
    ]
    return Pairs(of_ratio, groups, rates[groups], sizes[groups], np.stack([*z, z[1]]))


def comparable(totals: np.ndarray, contrast: Contrast) -> np.ndarray:
    """(2, pairs): the groups that share a stratum, from (clusters, strata, groups)."""
    filled = totals.any(axis=0).astype(int)
    pairs = contrast.pairs(np.arange(filled.shape[1]))
    return pairs[:, (filled.T @ filled)[tuple(pairs)] > 0]


def _within_strata(
    counts: np.ndarray,
    totals: np.ndarray,
    worth: np.ndarray,
    alpha: float,
    contrast: Contrast,
) -> Pairs:
    levels = (2 * (1 - FAR_END) * alpha, intervals.ALPHA, 2 * FAR_END * intervals.ALPHA)
    pairs = comparable(totals, contrast).T
    found = [
        (some.rates, some.effective_sizes, some.errors, some.critical_values(levels))
        for some in in_batches(counts, totals, worth, pairs, contrast.worse, contrast.of_ratio)
    ]
    rates, sizes, errors, z = (np.concatenate(each) for each in zip(*found, strict=True))
    order = np.argsort(rates, axis=1, kind="stable")
    pairs, rates, sizes = (np.take_along_axis(each, order, 1).T for each in (pairs, rates, sizes))
    return Pairs(contrast.of_ratio, pairs, np.minimum(rates, 1), sizes, z.T, errors)


def jointly_past(gaps: np.ndarray, noise: np.ndarray, tolerance: float) -> bool:
    """Whether gaps with these variances are too wide to be all within the tolerance.

    It is by the noncentral chi-squared that they would follow if each were at the tolerance.
    """
    seen = (gaps**2 / noise).sum()
    return bool(chndtr(seen, len(gaps), (tolerance**2 / noise).sum()) > 1 - CANCELLING_LEVEL)


def widest_gaps(counts: np.ndarray, totals: np.ndarray, contrast: Contrast) -> np.ndarray:
    """Each rate's widest gap, from (..., strata, groups) to (...); NaN where there is none."""
    if counts.shape[-2] == 1 and contrast.reference is None:
        with np.errstate(invalid="ignore"):
            return _widest(counts[..., 0, :] / totals[..., 0, :], contrast.of_ratio)
    first, second = contrast.pairs(np.arange(counts.shape[-1]))
    rates = rates_of_pairs(counts, totals, first, second, contrast.worse)
    return np.fmax.reduce(_widest(rates, contrast.of_ratio), axis=-1)


def _widest(rates: np.ndarray, of_ratio: bool) -> np.ndarray:
    highest = np.fmax.reduce(rates, axis=-1)
    lowest = np.fmin.reduce(rates, axis=-1)
    with np.errstate(invalid="ignore"):
        gaps = 1 - lowest / highest if of_ratio else highest - lowest
    return np.where(np.isfinite(rates).sum(axis=-1) > 1, gaps, np.nan)
