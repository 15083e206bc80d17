"""Rates in known groups, with score intervals that allow for clusters and strata."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from auditor.codes import NONE
from auditor.results.doubts import Reason
from auditor.results.findings import Change, Comparison, Estimate, Rate
from auditor.results.record import Interval
from auditor.statistics import intervals, paired
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.estimator import MOST_UNITS, Estimator, PairGaps, PartSums, unit_draws
from auditor.statistics.gaps import criterion_by_chance
from auditor.statistics.left_out import Reach
from auditor.statistics.pairs import Pairs, comparable, compare, widest_gaps
from auditor.statistics.parts import Parts
from auditor.statistics.rates import rates_by_group
from auditor.statistics.strata import EMPTY, pooled_rates, stratum_weights, whose_mix

CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class RateEstimator(Estimator[ClassRows]):
    """Newcombe's interval for a difference, and Koopman's for a ratio. It needs only tallies."""

    @cached_property
    def tallies(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each rate's numerators and denominators, as (clusters, strata, groups)."""
        rows = self.rows
        return [rows.tally(rate, rows.strata_for(self.measure, rate)) for rate in self.rates]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.stack([self.rows.sizes(self.rows.in_rate(rate)) for rate in self.rates])

    @cached_property
    def small(self) -> np.ndarray:
        return np.stack([self.rows.small(rate) for rate in self.rates])

    def _is_defined(self, counts: np.ndarray) -> bool:
        return bool(counts.any()) or not self.measure.is_ratio

    @cached_property
    def count(self) -> int:
        """A large group's thin rate is one of the comparisons."""
        count = 0
        for small, (counts, totals) in zip(self.small, self.tallies, strict=True):
            if self._is_defined(counts):
                judged = ~small & self._is_defined(counts * ~small)
                among = (judged, ~self.few_rows)
                count += max(comparable(totals * each, self.contrast).shape[1] for each in among)
        return max(count // 2, 1) if self.rows.is_mirrored(self.measure) else count

    @cached_property
    def _compared(self) -> dict[int, Pairs]:
        """For each rate, the pairs of groups in which it is defined."""
        found = {}
        for at, (counts, totals) in enumerate(self.tallies):
            if not comparable(totals, self.contrast).size or not self._is_defined(counts):
                continue
            worth = self.rows.worth(self.rates[at])
            pairs = compare(counts, totals, worth, self.strict_level, self.contrast)
            if not self._is_defined(counts * ~self.small[at]):
                pairs = pairs.among(self.small[at][pairs.groups].any(axis=0))
            found[at] = pairs
        return found

    @cached_property
    def _judged(self) -> dict[int, Pairs]:
        """The same, without small groups."""
        return {
            at: pairs.among(large)
            for at, pairs in self._compared.items()
            if (large := ~self.small[at][pairs.groups].any(axis=0)).any()
        }

    @cached_property
    def every_pair(self) -> PairGaps:
        return PairGaps.joined(
            [
                PairGaps(
                    np.full(len(pairs.gap), at),
                    pairs.groups,
                    pairs.rates,
                    pairs.sizes,
                    pairs.gap,
                    *pairs.bounds(),
                    pairs.spread,
                )
                for at, pairs in self._compared.items()
            ]
        )

    @cached_property
    def unmatched(self) -> np.ndarray:
        flags = np.zeros_like(self.small)
        for at, (_, totals) in enumerate(self.tallies):
            filled = totals.any(axis=0).astype(int)
            pairs = self.contrast.pairs(np.flatnonzero(~self.small[at]))
            flags[at, pairs[:, (filled.T @ filled)[tuple(pairs)] == 0]] = True
        return flags

    @property
    def may_drop_strata(self) -> bool:
        return self.is_adjusted(int(self.pairs.rate[0]))

    def is_adjusted(self, rate: int) -> bool:
        return self._compared[rate].errors is not None

    def rate_of(self, rate: int, group: int) -> Rate:
        if rate not in self._own_rates:
            self._own_rates[rate] = rates_by_group(self.rows, self.rates[rate])
        return self._own_rates[rate][group]

    @cached_property
    def _own_rates(self) -> dict[int, list[Rate]]:
        return {}

    def value(self, at: int) -> float:
        pair = self.described(at)
        if not self.measure.is_ratio or pair.adjusted or self.rows.is_weighted:
            return super().value(at)
        # One division of integers, so that exactly four fifths is never flagged.
        low, high = pair.low_rate, pair.high_rate
        return low.count * high.total / (high.count * low.total) if high.count else 1.0

    def interval_with(self, times: float) -> Interval:
        ends = np.hstack([pairs.bounds(times) for pairs in self._judged.values()])
        least, most = ends.max(axis=1).tolist()
        return least, most

    def by_chance(self, seed: int) -> float | None:
        return criterion_by_chance(self.rows, self.measure, seed)

    def change_from(self, before: Self, seed: int) -> Change | None:
        return paired.criterion_change(before.rows, self.rows, self.measure, seed)

    def resampled(self, seed: int) -> np.ndarray:
        units, draws = resamples(self.rows.clusters, seed)
        tallies = replace(self.rows, clusters=units).tallies(self.measure)
        counts, totals = paired.resampled(tallies, draws)
        return widest_gaps(counts, totals, self.contrast)

    def signed_gap(self, pair: Comparison) -> Estimate | None:
        rows = self.rows
        if self.outcomes_follow_decision:
            return None
        names = [pair.low, pair.high]
        groups = np.select([rows.groups == rows.names.index(name) for name in names], [0, 1], NONE)
        difference = replace(
            self.measure,
            kinds=tuple(kind for kind in self.measure.kinds if kind.name == pair.kind),
            is_ratio=False,
            positive=None if pair.label is None else rows.classes.index(pair.label),
        )
        alone = RateEstimator(rows.regrouped(groups, names), difference)
        if not alone.pairs:
            return None
        (pairs,) = alone._judged.values()
        floor, ceiling = pairs.signed_bounds()
        sign = 1 if pairs.groups[0, 0] == 0 else -1
        low, high = sorted((sign * floor[1, 0], sign * ceiling[1, 0]))
        return Estimate(value=sign * pairs.gap[0], interval=(low, high))

    def told_by_factors(self, rate: int, pair: np.ndarray) -> float:
        """For two equally large groups. What small strata would explain by chance is taken off."""
        rows = self.rows
        totals = rows.unclustered().tally(self.rates[rate], rows.strata)[1][0]
        sizes = (totals * rows.worth(self.rates[rate]))[:, pair]
        sizes = sizes[sizes.any(axis=1)]
        shares = sizes / sizes.sum(axis=0)
        by_chance = (shares / sizes.sum(axis=0)).sum(axis=1)
        return float(((np.diff(shares)[:, 0] ** 2 - by_chance) / shares.sum(axis=1)).sum() / 2)

    def in_parts(self, rate: int, parts: Parts) -> Iterator[PartSums]:
        inner = np.where(parts.codes == NONE, NONE, 0 if parts.inner is None else parts.inner)
        by_part = replace(self.rows, clusters=np.maximum(parts.codes, 0))
        tallies = np.stack(by_part.tally(self.rates[rate], inner), axis=1)
        pairs = self.pairs.among(self.pairs.rate == rate)
        worth = self.rows.worth(self.rates[rate])
        stretch = np.maximum(self._judged[rate].z[1] / intervals.Z, 1) ** 2
        batches = 1 + tallies[:, 0, :, 0].size * len(pairs) // CELLS_AT_ONCE
        for chosen in filter(len, np.array_split(np.arange(len(pairs)), batches)):
            some = pairs.among(chosen)
            sums = np.moveaxis(tallies[..., some.groups.T], 2, 3)  # (parts, 2, pairs, inner, 2)
            estimates = partial(self._part_rates, worth[some.groups.T], stretch[chosen])
            yield PartSums(some, sums, estimates)

    def _part_rates(
        self, worth: np.ndarray, stretch: np.ndarray, sums: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The variance is that of equal rates, times the `stretch` that clusters gave the whole."""
        counts, totals = sums[:, 0], sums[:, 1]
        whose = whose_mix(counts, totals, self.contrast.worse)
        weights = stratum_weights(totals, whose)[..., 0]
        sizes = totals * worth[:, None]
        common = np.clip(counts.sum(axis=-1) / np.maximum(totals.sum(axis=-1), EMPTY), 0, 1)
        steadied = (common * sizes.sum(axis=-1) + 1) / (sizes.sum(axis=-1) + 2)
        each = steadied * (1 - steadied) * (1 / np.maximum(sizes, EMPTY)).sum(axis=-1)
        noise = (weights**2 * each).sum(axis=-1) * stretch
        return pooled_rates(counts, totals, whose), sizes.sum(axis=-2), noise

    def _lacking(self) -> dict[Reason, np.ndarray]:
        return super()._lacking() | {"unmatched": self._without_counterpart()}

    def _without_counterpart(self) -> np.ndarray:
        """Flags those of `everyone` whose stratum holds nobody to set them against."""
        rows = self.rows
        alone, matched = np.zeros((2, len(rows)), dtype=bool)
        for at, rate in enumerate(self.rates):
            if (strata := rows.strata_for(self.measure, rate)) is None:
                continue
            rivals = np.zeros((len(rows.names),) * 2)
            rivals[tuple(self.contrast.pairs(np.flatnonzero(~self.small[at])))] = 1
            has_rival = self.tallies[at][1].any(axis=0) @ (rivals + rivals.T) > 0
            counted = rows.in_rate(rate)
            found = has_rival[strata[counted], rows.groups[counted]]
            alone[counted[~found]] = True
            matched[counted[found]] = True
        flags = np.zeros(len(self.everyone), dtype=bool)
        dropped = self.everyone.dropped
        flags[slice(None) if dropped is None else dropped == NONE] = alone & ~matched
        return flags

    def reach(self, reasons: Collection[Reason]) -> Reach:
        """Within strata, they are one more stratum, whose gap is as wide as can be.

        So are those with no counterpart, whatever the reasons.
        """
        outside = self.everyone.subset(self.selection.among(set(reasons) - {"unmatched"}))
        ends = []
        for rate, pairs in self._judged.items():
            apart, together = self._pushed(rate, pairs, outside)
            widest = np.maximum(apart.size_of_gap, together.size_of_gap)
            most = np.maximum(apart.bounds()[1], together.bounds()[1])
            ends.append([np.maximum(together.gap, 0), widest, together.bounds()[0], most])
        narrow, wide, least, most = np.hstack(ends).max(axis=1).tolist()
        own_least, own_most = self.interval
        return Reach((narrow, wide), (min(least, own_least, narrow), max(most, own_most, wide)))

    def _pushed(self, rate: int, pairs: Pairs, outside: ClassRows) -> tuple[Pairs, Pairs]:
        """Returns the pairs with their rates pushed apart, and together or past each other."""
        worth = self.rows.worth(self.rates[rate])[pairs.groups]
        possible = outside.possible(self.rates[rate])
        if pairs.errors is None:
            hits = _weight_in(outside, possible.counted & (possible.highest == 1))
            misses = _weight_in(outside, possible.counted & (possible.lowest == 0))
            hits, misses = hits[pairs.groups] * worth, misses[pairs.groups] * worth
            lowered = pairs.rates * pairs.sizes / (pairs.sizes + misses)
            raised = (pairs.rates * pairs.sizes + hits) / (pairs.sizes + hits)
            sizes = (pairs.sizes + misses, pairs.sizes + hits)
        else:
            matched = pairs.sizes / worth
            everyone = self.tallies[rate][1].sum(axis=(0, 1))[pairs.groups]
            added = _weight_in(outside, possible.counted)[pairs.groups]
            share = np.clip((1 - matched / (everyone + added)).sum(axis=0), 0, 1)
            lowered = pairs.rates * (1 - share)
            raised = lowered + share
            sizes = (pairs.sizes, pairs.sizes)
        rates = (lowered, raised)
        apart, together = (
            replace(
                pairs,
                rates=np.stack([rates[first][0], rates[second][1]]),
                sizes=np.stack([sizes[first][0], sizes[second][1]]),
            )
            for first, second in ((0, 1), (1, 0))
        )
        return apart, together


def _weight_in(rows: ClassRows, flags: np.ndarray) -> np.ndarray:
    """Returns for each group the weight of the flagged rows that are in it, or could be."""
    sums = np.bincount(rows.groups + 1, flags * rows.weight, len(rows.names) + 1)
    return sums[1:] + sums[0]


def resamples(clusters: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns each row's unit, and (1 + DRAWS, units): each unit once, then as it is drawn."""
    units = np.unique(clusters, return_inverse=True)[1] % MOST_UNITS
    return units, unit_draws(int(units.max()) + 1, seed)
