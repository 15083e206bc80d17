"""A ratio of groups' means over independent users, for a recommender's lists."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from auditor.results.doubts import Population, Reason
from auditor.results.findings import Change, Estimate, Rate
from auditor.results.record import Interval
from auditor.statistics.estimator import DRAWS, Estimator, PairGaps
from auditor.statistics.intervals import ALPHA, Z
from auditor.statistics.left_out import Reach, Suspect, suspects
from auditor.statistics.list_rows import ItemRows, ListRows, UserSums
from auditor.statistics.pairs import widest_gaps

MOST_UNITS = 1000  # that users are dealt into, to be resampled


def mean(values: np.ndarray, limits: Interval = (0, 1)) -> Estimate | None:
    """Returns the mean with a t interval, kept within the limits. None if there are no values."""
    if not len(values):
        return None
    centre = float(values.mean())
    half = np.inf
    if len(values) > 1:
        half = stdtrit(len(values) - 1, 1 - ALPHA / 2) * values.std(ddof=1) / np.sqrt(len(values))
    if not values.any() and limits[0] == 0:
        half = -np.log(ALPHA / 2) / len(values)
    return Estimate(
        value=centre, interval=np.clip([centre - half, centre + half], *limits).tolist()
    )


@dataclass(frozen=True, eq=False)
class RatioEstimator(Estimator[ListRows]):
    """A t interval on the logarithm of each ratio. A measure of lists has one rate."""

    @cached_property
    def sums(self) -> UserSums:
        return self.rows.sums(self.measure)

    @cached_property
    def sizes(self) -> np.ndarray:
        rows = self.rows
        measured = rows.sizes(rows.terms(self.rates[0])[0] & (rows.groups >= 0))
        return measured[None] * self.sums.weights.any(axis=0)

    def _ranked_pairs(self, among: np.ndarray) -> np.ndarray:
        """Returns (2, pairs) of the flagged groups that have anybody, the lower mean first."""
        present = np.flatnonzero(among & (self.sizes[0] > 0))
        return self.contrast.pairs(present[np.argsort(self._means[present], kind="stable")])

    @cached_property
    def _means(self) -> np.ndarray:
        """Rounded, so that the order of the users cannot break a tie."""
        return self.sums.means.round(12)

    @cached_property
    def count(self) -> int:
        return self._ranked_pairs(~self.small[0]).shape[1]

    @cached_property
    def every_pair(self) -> PairGaps:
        means = self._means
        found = []
        for low, high in self._ranked_pairs(np.ones(len(means), dtype=bool)).T:
            if not means[high]:
                continue
            ends = [
                self._ratio_ends(low, high),
                *([self._ratio_ends(high, low)] if means[low] else []),
            ]
            floor, ceiling, strict_ceiling = np.min(ends, axis=0)
            gap = 1 - means[low] / means[high]
            spread = max(gap - (1 - ceiling), 1e-9) / Z
            figures = (gap, max(1 - strict_ceiling, 0), 1 - floor, spread)
            found.append(PairGaps.one(0, [low, high], means, self.sizes[0], *figures))
        return PairGaps.joined(found)

    @cached_property
    def _covariance(self) -> np.ndarray:
        """(groups, groups): that of the logarithms of the means."""
        values, weights = self.sums.values, self.sums.weights
        with np.errstate(invalid="ignore"):
            influence = np.nan_to_num(values / values.sum(axis=0) - weights / weights.sum(axis=0))
        return influence.T @ influence

    @cached_property
    def _hits(self) -> np.ndarray:
        """How many users add to each group's mean. One that rests on few has few degrees."""
        return (self.sums.values > 0).sum(axis=0)

    def _ratio_ends(self, over: int, under: int) -> list[float]:
        """Returns the ends of one mean over another at 95%, then the upper at the strict level."""
        means, covariance = self.sums.means, self._covariance
        variance = covariance[under, under]
        fewest = self._hits[under]
        if means[over]:
            variance += covariance[over, over] - 2 * covariance[over, under]
            fewest = min(fewest, self._hits[over])
        freedom = max(fewest - 1, 1)
        error = np.sqrt(max(variance, 0) * (freedom + 1) / freedom) if fewest > 1 else np.inf
        ends = [means[over] / means[under] * np.exp(-stdtrit(freedom, 1 - ALPHA / 2) * error)]
        for level in (ALPHA, self.strict_level):
            unseen = -np.log(level / 2) * self.sums.largest[over] / self.sums.weights[:, over].sum()
            stretch = np.exp(min(stdtrit(freedom, 1 - level / 2) * error, 50))
            ends.append((means[over] or unseen) / means[under] * stretch)
        return ends

    def _in_part(
        self, rate: int, rows: np.ndarray, pairs: PairGaps, level: float
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, float]]:
        others = ~np.isin(np.arange(len(self.rows)), rows)
        part = self.on(self.rows.setting_aside(others, "other_stratum"))
        means = np.nan_to_num(part.sums.means)
        covariance = part._covariance * np.outer(means, means)
        for at, both in enumerate(pairs.groups.T):
            if part.sizes[0, both].all() and part._hits[both].max() > 1:
                # A mean with few hits understates its own error, so it borrows the other's.
                each = covariance.diagonal()[both] * part.sizes[0, both]
                alike = each.max() * (1 / part.sizes[0, both]).sum()
                variance = alike - 2 * covariance[both[0], both[1]]
                yield at, means[both], part.sizes[0, both], np.sqrt(max(variance, 0))

    def plain_mean(self, rate: int, group: int) -> float:
        return float(self.sums.means[group])

    def rate_of(self, rate: int, group: int) -> Rate:
        size = self.sizes[0, group]
        return Rate(count=size, total=size, value=self.sums.means[group], interval=None)

    def resampled(self, seed: int) -> np.ndarray:
        sums = self.sums
        units = min(len(sums.values), MOST_UNITS)
        random = np.random.default_rng(seed)
        unit = random.permutation(len(sums.values)) % units
        draws = np.vstack([np.ones(units), random.multinomial(units, [1 / units] * units, DRAWS)])
        values, weights = (
            draws @ np.stack([np.bincount(unit, column) for column in each.T], axis=1)
            for each in (sums.values * ~self.small, sums.weights * ~self.small)
        )
        return widest_gaps(values[:, None], weights[:, None], self.contrast)[:, None]

    def change_from(self, before: Self, seed: int) -> Change | None:
        changes = (before.resampled(seed) - self.resampled(seed))[:, 0]
        if np.isnan(changes[0]) or np.isnan(changes[1:]).all():
            return None
        interval = np.nanquantile(changes[1:], [ALPHA / 2, 1 - ALPHA / 2]).tolist()
        return Change(value=changes[0], interval=interval)

    def _limits(self, reasons: Collection[Reason]) -> np.ndarray:
        """Returns (2, groups): the least and the most that each mean could be, to one scale."""
        means = np.array(
            [self.rows.rate_in(self.rates[0], at) for at in range(len(self.rows.names))]
        )
        return self.mean_limits(0, means, self.sizes[0], self.selection.among(reasons))

    def reach(self, reasons: Collection[Reason]) -> Reach:
        """The relative error of the ratio stays as it is."""
        lower, higher = np.hstack([self.pairs.groups, self.pairs.groups[::-1]])
        lowest, highest = self._limits(reasons)
        ratio = self.value(self.worst)
        floor, ceiling = self.measure.as_interval(self.interval)
        with np.errstate(invalid="ignore", divide="ignore"):
            worst = float(np.nanmin(lowest[lower] / highest[higher], initial=ratio))
            best = float(np.nanmin(highest[lower] / lowest[higher], initial=1))
        if not ratio:
            return Reach((1 - best, 1), (max(1 - best - ceiling, 0), 1))
        bounds = (max(1 - best * ceiling / ratio, 0), 1 - worst * floor / ratio)
        return Reach((1 - best, 1 - worst), bounds)


@dataclass(frozen=True, eq=False)
class ExposureEstimator(RatioEstimator):
    """The same for groups of items. The held-out cases are still the users who are shown them."""

    everyone: ItemRows

    @property
    def population(self) -> Population:
        return self.everyone.audience.selection.population

    @cached_property
    def suspects(self) -> list[Suspect]:
        items = [replace(each, of_items=True) for each in super().suspects]
        return items + suspects(self.everyone.audience.selection, [])

    def _limits(self, reasons: Collection[Reason]) -> np.ndarray:
        audience = self.everyone.audience
        items = self.group_sizes
        limits = super()._limits(reasons)
        # Every slot of the missing lists could go to any one group.
        unlisted = audience.selection.among(reasons).sum()
        limits[1] += unlisted * audience.lists.shape[1] / np.maximum(items, 1)
        if self.measure.against_demand:  # from slots for each item to slots for each wanted link
            outside = self.selection.among(reasons)
            demand = np.maximum(self.sums.weights.sum(axis=0), 1)
            unplaced = outside[audience.wanted.indices].sum()
            limits *= [items / (demand + unplaced), (items + outside.sum()) / demand]
        return limits
