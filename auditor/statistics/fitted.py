"""One rate or mean fitted in every group, and the error of a gap between two of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Estimate
from auditor.results.record import Interval
from auditor.statistics import memberships
from auditor.statistics.group_means import (
    Error,
    GroupMeans,
    independent_errors,
    of_contrasts,
)
from auditor.statistics.intervals import ALPHA
from auditor.statistics.population import SMALL_GROUP, STRAY_GROUP, are_small
from auditor.statistics.rows import Rows

SEPARATE = 1e-6  # of a membership's variance, that must be left once the factors are allowed for
WIDEST_LOG = 20


@dataclass(frozen=True, eq=False)
class Fitted:
    """`counted` flags the `rows` among all, and `members` is (rows, groups).

    Of `estimates`, the last gives the value. With chances and no survey there are two: weighted by
    the chances, and regressed on them. `raw` allows for no factor. `deviation` is the pooled
    standard deviation, and `by_deviation` each row's part in the error of its logarithm.
    `inseparable` flags the groups that the factors wholly tell.
    """

    measure: Measure
    rate: RateOf
    counted: np.ndarray
    rows: Rows
    values: np.ndarray
    members: np.ndarray
    sizes: np.ndarray
    estimates: list[GroupMeans]
    raw: GroupMeans
    deviation: float
    by_deviation: np.ndarray
    inseparable: np.ndarray

    @property
    def is_adjusted(self) -> bool:
        return self.raw is not self.estimates[0]

    @property
    def comparable(self) -> np.ndarray:
        """Flags the groups that can be set against another."""
        return (self.sizes > 1) & ~self.inseparable

    @property
    def unit(self) -> float:
        """What a difference of means is divided by, to be in the measure's unit."""
        return max(self.deviation, 1e-12) if self.measure.unit == "deviation" else 1

    def error(self, influence: np.ndarray, floor: float) -> Error:
        """Returns a contrast's error. Its variance is at least `floor` if unsure or surveyed."""
        clusters = self.rows.clusters
        if self.rows.chances is None:
            return Error.of(influence, clusters, floor)
        error = Error.of(influence, clusters)
        surveyed = len(self.estimates) == 1
        return replace(error, spread=max(error.spread, max(floor, 0) ** 0.5)) if surveyed else error

    @cached_property
    def has_few_events(self) -> np.ndarray:
        """Flags the groups that would hold few of a rate's rarer value, and so may hold none.

        In a ratio of amounts, a few large ones can make up any group's mean, whatever their unit.
        """
        is_rate = np.isin(self.values, (0, 1)).all()
        rarer = min(self.values.mean(), 1 - self.values.mean()) if is_rate else 0
        return (self.measure.unit == "share") & (self.sizes * rarer < SMALL_GROUP)

    @cached_property
    def may_seem_alike(self) -> np.ndarray:
        """Flags the groups whose own spread could, by chance, show no error at all."""
        return are_small(self.sizes, self.rows.reference) | self.has_few_events

    def independent_variances(
        self, means: GroupMeans, pairs: np.ndarray, slopes: np.ndarray
    ) -> np.ndarray:
        """Returns the variance of each pair's t distribution, as `error` has it, unclustered."""
        floor = of_contrasts(means.pooled, pairs, slopes)
        is_known = self.rows.chances is None
        variances, freedom = independent_errors(means.influence, pairs, slopes, floor * is_known)
        is_unsure = ((self.sizes < SMALL_GROUP) | self.has_few_events)[pairs].any(axis=1)
        is_unsure |= not is_known and len(self.estimates) == 1
        variances = np.maximum(variances, floor * is_unsure)
        return variances * freedom / (freedom - 2)

    def error_of(
        self, means: GroupMeans, slopes: dict[int, float], extra: np.ndarray | float = 0
    ) -> Error:
        """Returns the error of a sum of groups' means, each times its slope."""
        groups = list(slopes)
        by_mean = np.array(list(slopes.values()))
        influence = means.influence[:, groups] @ by_mean + extra
        floor = by_mean @ means.pooled[np.ix_(groups, groups)] @ by_mean
        error = self.error(influence, floor)
        if not self.may_seem_alike[groups].any():
            return error
        return replace(error, spread=max(error.spread, max(floor, 0) ** 0.5))

    def difference(self, low: int, high: int) -> Estimate:
        """Returns one group's mean less another's, with an interval that spans every estimate's."""
        values = [each.means[high] - each.means[low] for each in self.estimates]
        ends = [
            self.error_of(each, {low: -1, high: 1}).about(value, ALPHA)
            for each, value in zip(self.estimates, values, strict=True)
        ]
        return Estimate(value=values[-1], interval=(np.min(ends), np.max(ends)))

    def gap(
        self, own: GroupMeans, low: int, high: int, levels: Sequence[float]
    ) -> tuple[float, list[Interval]]:
        """Returns the signed gap in the measure's own terms, and its interval at each level."""
        lower, higher = own.means[[low, high]]
        if self.measure.unit == "deviation":
            deviation = self.deviation
            gap = (higher - lower) / deviation if deviation > 1e-100 else 1e3 * (higher > lower)
            slopes = {low: -1 / deviation, high: 1 / deviation}
            error = self.error_of(own, slopes, -gap * self.by_deviation)
            return gap, [error.about(gap, level) for level in levels]
        if self.measure.is_ratio and min(lower, higher) > 1e-12 * higher:
            error = self.error_of(own, {low: -1 / lower, high: 1 / higher})
            logs = [error.about(np.log(higher / lower), level) for level in levels]
            gaps = 1 - np.exp(-np.clip(logs, -WIDEST_LOG, WIDEST_LOG))
            return 1 - lower / higher, [(near, far) for near, far in gaps]
        error = self.error_of(own, {low: -1, high: 1})
        differences = [error.about(higher - lower, level) for level in levels]
        if not self.measure.is_ratio:
            return higher - lower, differences
        # Zero has no logarithm, so the higher mean is taken as known.
        return 1.0, [(min(near / max(higher, 1e-300), 1), 1) for near, _ in differences]


def fit(
    everyone: Rows, placed: np.ndarray, measure: Measure, rate: RateOf, by_chances_alone: bool
) -> Fitted | None:
    """Fits a rate on those of its rows that are `placed` in groups, if there are enough."""
    counted, values = everyone.terms(rate)
    counted = counted & placed
    if counted.sum() < 2 * STRAY_GROUP:
        return None
    rows = everyone.subset(counted)
    values = values[counted].astype(float)
    members = (rows.groups[:, None] == np.arange(len(rows.names))).astype(float)
    sizes = members.sum(axis=0)
    if rows.chances is not None and by_chances_alone:
        members = rows.chances
        sizes = members.sum(axis=0)
    elif rows.chances is not None:
        if not sizes.any():  # nobody among them was surveyed
            return None
        members = memberships.corrected(rows, values)
    weights = rows.weight
    covariates = rows.covariates(measure, rate)
    raw = GroupMeans.of(values, members, weights)
    estimates = [raw if covariates is None else GroupMeans.of(values, members, weights, covariates)]
    if by_chances_alone:
        estimates.append(GroupMeans.of(values, members, weights, covariates, as_regressors=True))
    elif rows.chances is not None:
        residuals = values - values.mean() if covariates is None else covariates.unexplained(values)
        expected = memberships.expected_covariance(rows, residuals, weights)
        estimates = [replace(estimates[0], pooled=expected)]
        raw = estimates[0] if covariates is None else raw
    squares = weights * (members * (values[:, None] - raw.means) ** 2).sum(axis=1)
    total = max(float(squares.sum()), 1e-300)
    variance = total / weights.sum() * len(rows) / max(len(rows) - (sizes > 0).sum(), 1)
    inseparable = np.zeros(len(sizes), dtype=bool)
    if covariates is not None and covariates.freedom:
        inseparable = covariates.unexplained(members).var(axis=0) < SEPARATE * members.var(axis=0)
    return Fitted(
        measure=measure,
        rate=rate,
        counted=counted,
        rows=rows,
        values=values,
        members=members,
        sizes=sizes,
        estimates=estimates,
        raw=raw,
        deviation=np.sqrt(variance),
        by_deviation=(squares / total - weights / weights.sum()) / 2,
        inseparable=inseparable,
    )
