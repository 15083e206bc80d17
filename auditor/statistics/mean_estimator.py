"""Groups' means by least squares: of amounts, or of anything in groups that are estimated."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from auditor.codes import NONE
from auditor.results.doubts import Reason
from auditor.results.findings import Change, Comparison, Estimate, Estimation, Rate
from auditor.results.record import Interval
from auditor.statistics import memberships
from auditor.statistics.clearing import MOST_UNCLEARED, shares_of
from auditor.statistics.estimator import (
    DRAWS,
    MOST_UNITS,
    Estimator,
    PairGaps,
    unit_draws,
)
from auditor.statistics.fitted import Fitted, fit
from auditor.statistics.group_means import Error
from auditor.statistics.intervals import ALPHA, Z
from auditor.statistics.left_out import Reach
from auditor.statistics.pairs import widest_gaps
from auditor.statistics.population import STRAY_GROUP
from auditor.statistics.ranking import auc_of
from auditor.statistics.rows import Rows


@dataclass(frozen=True, eq=False)
class MeanEstimator(Estimator[Rows]):
    """A t interval from each row's influence, stretched for skew and for clusters."""

    least_size = 2

    @cached_property
    def by_chances_alone(self) -> bool:
        """Whether groups are estimated, with no survey to correct them by."""
        return self.rows.chances is not None and not memberships.has_survey(self.rows)

    def _fit(self, rows: Rows, rate: int) -> Fitted | None:
        placed = ~self._without_group(rows)
        return fit(rows, placed, self.measure, self.rates[rate], self.by_chances_alone)

    def fit(self, rate: int) -> Fitted | None:
        """Returns one rate's fit, which is not kept."""
        return self._fit(self.rows, rate)

    def _without_group(self, rows: Rows) -> np.ndarray:
        """Flags the rows that cannot be placed in the groups at all."""
        if rows.chances is None:
            return rows.groups == NONE
        return np.isnan(rows.chances[:, 0]) & self.by_chances_alone

    @cached_property
    def fitted(self) -> dict[int, Fitted]:
        """Each rate that has rows enough, by its position."""
        return {at: each for at in range(len(self.rates)) if (each := self._fit(self.rows, at))}

    @cached_property
    def sizes(self) -> np.ndarray:
        sizes = np.zeros((len(self.rates), len(self.rows.names)))
        for at, rate in enumerate(self.rates):
            counted = self.rows.terms(rate)[0] & (self.rows.groups != NONE)
            sizes[at] = self.fitted[at].sizes if at in self.fitted else self.rows.sizes(counted)
        return sizes

    @cached_property
    def small(self) -> np.ndarray:
        return super().small | (self.sizes < STRAY_GROUP)

    @cached_property
    def unmatched(self) -> np.ndarray:
        flags = np.zeros_like(self.small)
        for at, fitted in self.fitted.items():
            flags[at] = fitted.inseparable
        return flags

    def _groups(self, rate: int) -> np.ndarray:
        """Returns the (pairs, 2) that can be compared."""
        return self.contrast.pairs(np.flatnonzero(self.fitted[rate].comparable)).T

    @cached_property
    def count(self) -> int:
        return sum(int((~self.small[at][self._groups(at)].any(axis=1)).sum()) for at in self.fitted)

    @cached_property
    def every_pair(self) -> PairGaps:
        found = (self._pair(at, *groups) for at in self.fitted for groups in self._groups(at))
        return PairGaps.joined([each for each in found if each])

    def _pair(self, rate: int, first: int, second: int) -> PairGaps | None:
        """Returns an interval that spans every estimate's. None where a ratio is undefined."""
        fitted = self.fitted[rate]
        means = fitted.estimates[-1].means
        low, high = (first, second) if means[first] <= means[second] else (second, first)
        if self.measure.is_ratio and means[high] <= 0:
            return None
        levels = (self.strict_level, ALPHA)
        found = [fitted.gap(each, low, high, levels) for each in fitted.estimates]
        gap = float(np.clip(found[-1][0], 0, self.measure.widest_gap))
        least = min(strict[0] for _, (strict, _) in found)
        near = min(usual[0] for _, (_, usual) in found)
        far = max(usual[1] for _, (_, usual) in found)
        most = min(max(far, self._turned(near), gap), self.measure.widest_gap)
        ends = (gap, float(np.clip(least, 0, gap)), most, max(gap - near, 1e-9) / Z)
        return PairGaps.one(rate, [low, high], means, fitted.sizes, *ends)

    def _turned(self, gap: float) -> float:
        """Returns the size of a negative gap, in which the two groups have changed places."""
        return 1 - 1 / (1 - gap) if self.measure.is_ratio and gap < 0 else -gap

    def is_adjusted(self, rate: int) -> bool:
        return self.fitted[rate].is_adjusted

    def rate_of(self, rate: int, group: int) -> Rate:
        """A mean of amounts has its group's size for both its count and its total."""
        fitted = self.fitted[rate]
        plain = fitted.raw if fitted.is_adjusted else fitted.estimates[-1]
        total = max(round(fitted.members[:, group].sum()), 1)
        mean = plain.means[group]
        ends = fitted.error_of(plain, {group: 1}).about(mean, ALPHA)
        if not np.isin(fitted.values, (0, 1)).all():
            return Rate(count=total, total=total, value=mean, interval=ends)
        mean, *ends = np.clip([mean, *ends], 0, 1).tolist()
        return Rate(count=round(mean * total), total=total, value=mean, interval=ends)

    def signed_gap(self, pair: Comparison) -> Estimate | None:
        if self.outcomes_follow_decision:
            return None
        low, high = (self.rows.names.index(name) for name in (pair.low, pair.high))
        for fitted in self.fitted.values():
            named = (fitted.rate.kind.name, self.rows.label_of(fitted.rate))
            if named == (pair.kind, pair.label) and fitted.comparable[[low, high]].all():
                return fitted.difference(low, high)
        return None

    def change_from(self, before: Self, seed: int) -> Change | None:
        if not before.pairs or not self.pairs:
            return None
        was, now = before._influence_on_worst(), self._influence_on_worst()
        change = self.value(self.worst) - before.value(before.worst)
        if not change and (was == now).all():
            return Change(value=0, interval=(0, 0))
        # Where the groups may have changed places, the gap's size may have moved either way.
        is_clear = all(each.pairs.least[each.worst] > 0 for each in (before, self))
        errors = [
            Error.of(now - sign * was, self.rows.clusters) for sign in (1, -1)[: 2 - is_clear]
        ]
        half = max(each.about(0, ALPHA)[1] for each in errors)
        return Change(value=change, interval=(change - half, change + half))

    def _influence_on_worst(self) -> np.ndarray:
        """Returns each row's part in the error of the worst gap."""
        fitted = self.fitted[self.pairs.rate[self.worst]]
        lower, higher = self.pairs.means[:, self.worst]
        slopes = [-1 / higher, lower / higher**2] if self.measure.is_ratio else [-1, 1]
        influence = fitted.estimates[-1].influence[:, self.pairs.groups[:, self.worst]]
        parts = np.zeros(len(self.rows))
        parts[fitted.counted] = influence @ slopes / fitted.unit
        return parts

    def resampled(self, seed: int) -> np.ndarray:
        gaps = np.full((1 + DRAWS, len(self.rates)), np.nan)
        contrast = self.rows.unadjusted().contrast(self.measure)
        for at, fitted in self.fitted.items():
            own = fitted.estimates[-1]
            moves = [to_first_order(each, fitted.rows.clusters, seed) for each in own.influence.T]
            means = (own.means + np.transpose(moves))[:, None]
            large = np.broadcast_to(~self.small[at], means.shape) * 1.0
            gaps[:, at] = widest_gaps(means * large, large, contrast) / fitted.unit
        return gaps

    def told_by_factors(self, rate: int, pair: np.ndarray) -> float:
        """For two equally large groups, in tenths of the membership that the factors predict."""
        fitted = self.fitted.get(rate)
        covariates = fitted.rows.covariates(self.measure, fitted.rate) if fitted else None
        if fitted is None or covariates is None:
            return 0
        both = fitted.members[:, pair].clip(0, 1)
        side = both[:, 1] - both[:, 0]
        guess = side - covariates.unexplained(side)
        bands = np.searchsorted(np.quantile(guess, np.arange(1, 10) / 10), guess)
        shares = np.stack([np.bincount(bands, each) / each.sum() for each in both.T])
        explained = np.sum(np.diff(shares, axis=0) ** 2 / np.maximum(shares.sum(axis=0), 1e-12)) / 2
        return float(explained - covariates.freedom / (4 * both.sum(axis=0).min()))

    def _in_part(
        self, rate: int, rows: np.ndarray, pairs: PairGaps, level: float
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, float]]:
        if (fitted := self._fit(self.rows.subset(rows), rate)) is None:
            return
        enough = fitted.comparable & (fitted.sizes >= STRAY_GROUP)
        for at in np.flatnonzero(enough[pairs.groups].all(axis=0)).tolist():
            both = pairs.groups[:, at]
            own = min(fitted.estimates, key=lambda each: np.ptp(each.means[both]))
            error = fitted.error_of(own, {both[0]: -1, both[1]: 1})
            # Skew tells far out in the tails, so the noise is what the interval implies there.
            spread = np.abs(error.about(0, level)).max() / ndtri(1 - level / 2)
            yield at, own.means[both] / fitted.unit, fitted.sizes[both], spread / fitted.unit

    def _lacking(self) -> dict[Reason, np.ndarray]:
        lacking = super()._lacking()
        lacking["unknown_group"] = self._without_group(self.everyone)
        if self.everyone.chances is not None:  # every row counts towards every group
            del lacking["small_group"]
        elif (cells := self.everyone.cells()) is not None:
            lacking["unmatched"] = self._alone_in(cells, lacking)
        return lacking

    def _alone_in(self, cells: np.ndarray, lacking: dict[Reason, np.ndarray]) -> np.ndarray:
        """Flags the rows whose cell holds no other group."""
        counted = ~np.any(list(lacking.values()), axis=0)
        present = (
            self.everyone.expected_sizes(np.where(counted, cells, NONE), cells.max(initial=0) + 1)
            > 0
        )
        return counted & (present.sum(axis=1) < 2)[cells]

    def reach(self, reasons: Collection[Reason]) -> Reach:
        """Each adjusted mean moves as its plain one could, and the sampling error stays."""
        outside = self.selection.among(reasons)
        ends = []
        for rate in np.unique(self.pairs.rate):
            fitted = self.fitted[rate]
            weights = fitted.rows.weight @ fitted.members
            moves = self.mean_limits(rate, fitted.raw.means, weights, outside) - fitted.raw.means
            pairs = self.pairs.among(self.pairs.rate == rate)
            narrow, wide = self._between(pairs, fitted.estimates[-1].means + moves, fitted.unit)
            least = np.maximum(narrow - (pairs.gap - pairs.least), 0)
            ends.append([narrow, wide, least, wide + (pairs.most - pairs.gap)])
        found = np.minimum(np.hstack(ends).max(axis=1), self.measure.widest_gap).tolist()
        return Reach((found[0], found[1]), (found[2], found[3]))

    def _between(
        self, pairs: PairGaps, limits: np.ndarray, unit: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the least and the most that each gap is, with each mean within its `limits`."""
        lowest, highest = limits[:, pairs.groups]
        if self.measure.is_ratio:
            most = 1 - (lowest / np.maximum(highest[::-1], 1e-300)).min(axis=0)
            least = 1 - highest[0] / np.maximum(lowest[1], 1e-300)
            return np.maximum(least, 0), np.minimum(most, 1)
        most = (highest[::-1] - lowest).max(axis=0)
        return np.maximum(lowest[1] - highest[0], 0) / unit, most / unit

    def estimation(self, tolerance: float, *, shows_breach: bool) -> Estimation | None:
        rows = self.rows
        if rows.chances is None:
            return None
        surveyed = rows.groups != NONE
        if not self.by_chances_alone:
            high = self.pairs.groups[1, self.worst]
            rated = surveyed & ~np.isnan(rows.chances[:, 0])
            members = rows.groups[rated] == high
            both = 0 < members.sum() < len(members)
            auc = auc_of(rows.chances[rated, high], members) if both else None
            return Estimation(surveyed=surveyed.sum(), auc=auc)
        bounds = self._calibrated_bounds()
        settled = shows_breach or bounds == self.interval or bool(bounds and bounds[1] <= tolerance)
        weighted = [abs(self._gaps(self.pairs, at)[0]) for at in range(len(self.pairs))]
        return Estimation(
            surveyed=0,
            weighted=self.measure.as_gap(max(weighted)),
            regression=self.measure.as_gap(self._gaps(self.pairs, self.worst)[-1]),
            bounds=bounds and self.measure.as_interval(bounds),
            survey_needed=None if settled else self._survey_needed(tolerance),
        )

    def _gaps(self, pairs: PairGaps, at: int) -> list[float]:
        """Returns one pair's signed gap by each estimate."""
        fitted = self.fitted[pairs.rate[at]]
        low, high = pairs.groups[:, at]
        return [fitted.gap(each, low, high, ())[0] for each in fitted.estimates]

    def _calibrated_bounds(self) -> Interval | None:
        """Returns the worst gap whoever is in which group, unless factors are allowed for."""
        rows = self.rows.subset(~self._without_group(self.rows))
        assert rows.chances is not None
        if np.isin(rows.chances, (0, 1)).all():  # nobody's group is in doubt
            return self.interval
        ends = []
        for rate, fitted in self.fitted.items():
            if fitted.is_adjusted:
                return None
            counted, values = rows.terms(fitted.rate)
            limits = [
                memberships.calibrated_limits(own, values, rows.weight, counted)
                for own in rows.chances.T
            ]
            pairs = self.every_pair.among(self.every_pair.rate == rate)
            least, most = self._between(pairs, np.transpose(limits), fitted.unit)
            widest = [max(self._gaps(pairs, at)) for at in range(len(pairs))]
            margin = np.maximum(pairs.most - widest, 0)
            ends.append([np.maximum(least - margin, 0), most + margin])
        least, most = np.hstack(ends).max(axis=1).tolist()
        return least, min(most, self.measure.widest_gap)

    def _survey_needed(self, tolerance: float) -> int:
        """Returns the people to ask, for every pair to be decided if its estimate is right."""
        pairs = self.pairs
        large = shares_of(self) > MOST_UNCLEARED
        wanted = large[pairs.groups].all(axis=0)
        share = 0.0
        for at in np.flatnonzero(wanted if wanted.any() else ~wanted):
            fitted = self.fitted[pairs.rate[at]]
            margin = max(abs(pairs.gap[at] - tolerance), tolerance / 2) * fitted.unit
            if self.measure.is_ratio:
                margin *= abs(fitted.values.mean())
            chances = fitted.members[:, pairs.groups[:, at]]
            own = memberships.survey_share_needed(chances, fitted.values, margin, self.count)
            share = max(share, own)
        people = len(self.rows)
        return min(max(100 * math.ceil(share * people / 100), memberships.LEAST_SURVEY), people)


def to_first_order(influence: np.ndarray, clusters: np.ndarray, seed: int) -> np.ndarray:
    """Returns 0, then how an estimate with this influence moves in each resample of clusters."""
    by_unit = np.bincount(clusters % MOST_UNITS, influence, MOST_UNITS)
    return (unit_draws(MOST_UNITS, seed) - 1) @ by_unit
