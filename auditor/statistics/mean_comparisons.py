"""Every comparison of groups' means that a criterion makes: of amounts, or of estimated groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Comparison, Rate
from auditor.results.record import Interval
from auditor.statistics import memberships
from auditor.statistics.group_means import Error, GroupMeans
from auditor.statistics.intervals import ALPHA
from auditor.statistics.population import STRAY_GROUP, are_small
from auditor.statistics.sample import Sample

SEPARATE = 1e-6  # of a membership's variance, that must be left once the factors are allowed for
WIDEST_LOG = 20


@dataclass(frozen=True, eq=False)
class Fitted:
    """One rate or mean, on the `people` whom it counts. `sizes` are those of the groups.

    Of `estimates`, the last gives the value. With chances and no survey there are two.
    `deviation` is the pooled standard deviation, and `by_deviation` each row's part in its log.
    """

    rate: RateOf
    people: Sample
    values: np.ndarray
    members: np.ndarray
    sizes: np.ndarray
    estimates: list[GroupMeans]
    raw: GroupMeans
    deviation: float
    by_deviation: np.ndarray
    inseparable: np.ndarray

    def error(self, influence: np.ndarray, floor: float, *, clustered: bool = True) -> Error:
        """Of a contrast. Its variance is at least `floor` with a survey, or if it is unsure."""
        clusters = self.people.clusters if clustered else np.arange(len(influence))
        if self.people.chances is None:
            return Error.of(influence, clusters, floor)
        error = Error.of(influence, clusters)
        surveyed = len(self.estimates) == 1
        return replace(error, spread=max(error.spread, max(floor, 0) ** 0.5)) if surveyed else error

    @cached_property
    def small(self) -> np.ndarray:
        return are_small(self.sizes, self.people.reference) | (self.sizes < STRAY_GROUP)


@dataclass(frozen=True, eq=False)
class MeanPair:
    """Two groups, `low` with the lower mean. Gaps are on the scale where 0 is equal.

    `gaps` has each estimate's. `least` allows for every comparison made, and `most` need not.
    """

    fitted: Fitted
    low: int
    high: int
    gaps: list[float]
    least: float
    most: float
    difference: Interval  # of the high mean less the low, at 95%

    @property
    def gap(self) -> float:
        return self.gaps[-1]

    @property
    def small(self) -> bool:
        return bool(self.fitted.small[[self.low, self.high]].any())


@dataclass(frozen=True, eq=False)
class MeanComparisons:
    """`looks` is how many such samples are examined, for one false alarm in twenty."""

    sample: Sample
    measure: Measure
    looks: int = 1
    surveyed: bool | None = None  # whether to rely on a survey; by default, if there is one

    @cached_property
    def by_chances_alone(self) -> bool:
        surveyed = memberships.has_survey(self.sample) if self.surveyed is None else self.surveyed
        return self.sample.chances is not None and not surveyed

    def without_group(self, people: Sample) -> np.ndarray:
        """Flags those who cannot be placed in the groups at all."""
        if people.chances is None:
            return people.groups == NONE
        return np.isnan(people.chances[:, 0]) & self.by_chances_alone

    @cached_property
    def fitted(self) -> list[Fitted]:
        found = (self._fit(rate) for rate in self.sample.rates(self.measure))
        return [each for each in found if each]

    def _fit(self, rate: RateOf) -> Fitted | None:
        sample = self.sample
        counted, values = sample.terms(rate)
        rows = counted & ~self.without_group(sample)
        if rows.sum() < 2 * STRAY_GROUP:
            return None
        people = sample.subset(rows)
        values = values[rows].astype(float)
        members = (people.groups[:, None] == np.arange(len(people.names))).astype(float)
        sizes = members.sum(axis=0)
        if people.chances is not None and self.by_chances_alone:
            members = people.chances
            sizes = members.sum(axis=0)
        elif people.chances is not None and sizes.any():
            members = memberships.corrected(people, values)
        weights = np.ones(len(people)) if people.weights is None else people.weights
        given = people.covariates(self.measure, rate)
        raw = GroupMeans.of(values, members, weights)
        estimates = [raw if given is None else GroupMeans.of(values, members, weights, given)]
        if self.by_chances_alone:
            estimates.append(GroupMeans.of(values, members, weights, given, as_regressors=True))
        elif people.chances is not None:
            residuals = values - values.mean() if given is None else unexplained(values, given)
            expected = memberships.expected_covariance(people, residuals, weights)
            estimates = [replace(estimates[0], pooled=expected)]
            raw = estimates[0] if given is None else raw
        squares = weights * (members * (values[:, None] - raw.means) ** 2).sum(axis=1)
        total = max(float(squares.sum()), 1e-300)
        variance = total / weights.sum() * len(people) / max(len(people) - (sizes > 0).sum(), 1)
        by_deviation = (squares / total - weights / weights.sum()) / 2
        apart = _inseparable(members, given)
        return Fitted(
            rate,
            people,
            values,
            members,
            sizes,
            estimates,
            raw,
            np.sqrt(variance),
            by_deviation,
            apart,
        )

    def _groups(self, fitted: Fitted) -> np.ndarray:
        present = np.flatnonzero((fitted.sizes > 1) & ~fitted.inseparable)
        return self.sample.contrast(self.measure).pairs(present).T

    @cached_property
    def count(self) -> int:
        return sum(int((~each.small[self._groups(each)].any(axis=1)).sum()) for each in self.fitted)

    @cached_property
    def every_pair(self) -> list[MeanPair]:
        """Small groups' too."""
        found = (self.pair(each, *groups) for each in self.fitted for groups in self._groups(each))
        return [each for each in found if each]

    @cached_property
    def pairs(self) -> list[MeanPair]:
        """Those that set the value and its interval, if every kind of rate has any."""
        found = [each for each in self.every_pair if not each.small]
        whole = {each.fitted.rate.kind for each in found} == set(self.measure.kinds)
        return found if whole else []

    @property
    def worst(self) -> MeanPair:
        return max(self.pairs, key=lambda each: each.gap)

    @property
    def interval(self) -> Interval:
        return max(each.least for each in self.pairs), max(each.most for each in self.pairs)

    def pair(self, fitted: Fitted, first: int, second: int) -> MeanPair | None:
        """None where a ratio is undefined."""
        means = fitted.estimates[-1].means
        low, high = (first, second) if means[first] <= means[second] else (second, first)
        if self.measure.is_ratio and means[high] <= 0:
            return None
        strict = ALPHA / max(self.count, 1) / self.looks
        gaps, sure, loose, differences = [], [], [], []
        for each in fitted.estimates:
            difference = each.means[high] - each.means[low]
            error = _error(fitted, each, {low: -1, high: 1})
            differences.append(error.about(difference, ALPHA))
            gap, ends = self._scaled(fitted, each, low, high, error, (strict, ALPHA))
            gaps.append(gap)
            sure.append(ends[0][0])
            loose.append(max(ends[1][1], self._turned(ends[1][0])))
        span = (min(each[0] for each in differences), max(each[1] for each in differences))
        return MeanPair(fitted, low, high, gaps, max(min(sure), 0), max(loose), span)

    def _turned(self, gap: float) -> float:
        """Returns the size of a negative gap, in which the two groups have changed places."""
        return 1 - 1 / (1 - gap) if self.measure.is_ratio and gap < 0 else -gap

    def _scaled(
        self,
        fitted: Fitted,
        own: GroupMeans,
        low: int,
        high: int,
        error: Error,
        levels: tuple[float, float],
    ) -> tuple[float, list[Interval]]:
        """Returns the signed gap in the criterion's own terms, and its interval at each level."""
        lower, higher = own.means[[low, high]]
        if self.measure.unit == "deviation":
            deviation = fitted.deviation
            gap = (
                (higher - lower) / deviation if deviation > 1e-100 else float(higher > lower) * 1e3
            )
            error = _error(
                fitted, own, {low: -1 / deviation, high: 1 / deviation}, -gap * fitted.by_deviation
            )
            return gap, [error.about(gap, level) for level in levels]
        if not self.measure.is_ratio:
            return higher - lower, [error.about(higher - lower, level) for level in levels]
        if (
            min(lower, higher) <= 1e-12 * higher
        ):  # no logarithm, so the higher mean is taken as known
            size = max(higher, 1e-300)
            return 1.0, [
                (min(error.about(higher - lower, level)[0] / size, 1), 1) for level in levels
            ]
        error = _error(fitted, own, {low: -1 / lower, high: 1 / higher})
        logs = [
            np.clip(error.about(np.log(higher / lower), level), -WIDEST_LOG, WIDEST_LOG)
            for level in levels
        ]
        return 1 - lower / higher, [(1 - np.exp(-ends[0]), 1 - np.exp(-ends[1])) for ends in logs]

    def described(self, pair: MeanPair) -> Comparison:
        """One pair as a record. A mean of amounts has its size for both count and total."""
        fitted = pair.fitted
        people = fitted.people
        kind = fitted.rate.kind
        plain = fitted.estimates[-1] if fitted.raw is fitted.estimates[0] else fitted.raw
        is_share = bool(np.isin(fitted.values, (0, 1)).all())

        def rate(group: int) -> Rate:
            total = max(round(fitted.members[:, group].sum()), 1)
            mean = plain.means[group]
            ends = _error(fitted, plain, {group: 1}).about(mean, ALPHA)
            if not is_share:
                return Rate(count=total, total=total, value=mean, interval=ends)
            mean, *ends = np.clip([mean, *ends], 0, 1).tolist()
            return Rate(count=round(mean * total), total=total, value=mean, interval=ends)

        adjusted = fitted.estimates[-1].means[[pair.low, pair.high]]
        return Comparison(
            kind=kind.name,
            label=people.classes[fitted.rate.label] if kind.per_class else None,
            low=people.names[pair.low],
            high=people.names[pair.high],
            low_rate=rate(pair.low),
            high_rate=rate(pair.high),
            adjusted=None if fitted.raw is fitted.estimates[0] else tuple(adjusted),
        )

    def among(self, rows: np.ndarray, looks: int) -> "MeanComparisons":
        """The same comparisons in one part of the sample."""
        part = self.sample.subset(rows)
        return replace(self, sample=part, looks=looks, surveyed=not self.by_chances_alone)


def _error(
    fitted: Fitted, means: GroupMeans, slopes: dict[int, float], extra: np.ndarray | float = 0
) -> Error:
    groups = list(slopes)
    by_mean = np.array(list(slopes.values()))
    influence = means.influence[:, groups] @ by_mean + extra
    return fitted.error(influence, by_mean @ means.pooled[np.ix_(groups, groups)] @ by_mean)


def _inseparable(members: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """Flags the groups that the factors wholly tell, and that so have nobody like them."""
    if given is None or not given.size:
        return np.zeros(members.shape[1], dtype=bool)
    return unexplained(members, given).var(axis=0) < SEPARATE * members.var(axis=0)


def unexplained(values: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Returns what a regression on the covariates leaves of each column."""
    inputs = np.column_stack([np.ones(len(given)), given])
    return values - inputs @ (
        np.linalg.pinv(inputs.T @ inputs, 1e-11, hermitian=True) @ (inputs.T @ values)
    )
