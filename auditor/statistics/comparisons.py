"""Every comparison that a criterion makes in one sample, and those that it cannot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtr

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Comparison
from auditor.results.record import Interval
from auditor.statistics import intervals
from auditor.statistics.pairs import Contrast, Pairs, comparable, compare, jointly_past
from auditor.statistics.population import SMALL_GROUP, are_small
from auditor.statistics.rates import rates_by_group
from auditor.statistics.sample import Sample


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Everything that one criterion compares in one sample.

    `looks` is how many such samples are examined, such as periods, for one false alarm in twenty.
    """

    sample: Sample
    measure: Measure
    looks: int = 1

    @cached_property
    def contrast(self) -> Contrast:
        return self.sample.contrast(self.measure)

    @cached_property
    def tallies(self) -> dict[RateOf, tuple[np.ndarray, np.ndarray]]:
        """Each rate's numerators and denominators, as (clusters, strata, groups)."""
        sample = self.sample
        return {
            rate: sample.tally(rate, sample.strata_for(self.measure, rate))
            for rate in sample.rates(self.measure)
        }

    @cached_property
    def small(self) -> dict[RateOf, np.ndarray]:
        """For each rate, flags for the groups with too few people in it to set the value."""
        return {rate: self.sample.small(rate) for rate in self.tallies}

    @cached_property
    def small_groups(self) -> np.ndarray:
        """Flags the groups that are small by all their rows, whatever the rate."""
        return are_small(self.sample.sizes(), self.contrast.reference)

    @cached_property
    def _pair_counts(self) -> dict[RateOf, int]:
        """How many pairs of groups that are not small each rate compares."""
        found = {}
        for rate, (counts, totals) in self.tallies.items():
            large = ~self.small[rate]
            defined = (counts * large).any() or not self.measure.is_ratio
            found[rate] = comparable(totals * large, self.contrast).shape[1] if defined else 0
        return found

    @property
    def possible(self) -> bool:
        """Whether each kind of rate can be compared at least once."""
        kinds = {rate.kind for rate, count in self._pair_counts.items() if count}
        return kinds == set(self.measure.kinds)

    @property
    def _mirrored(self) -> bool:
        every_class = self.sample.favourable is None and self.measure.positive is None
        return self.measure.mirrored and every_class and len(self.sample.classes) == 2

    @cached_property
    def count(self) -> int:
        """How many comparisons are corrected for. A large group's thin rate is one of them."""
        count = sum(
            max(
                self._pair_counts[rate],
                comparable(totals * ~self.small_groups, self.contrast).shape[1],
            )
            for rate, (counts, totals) in self.tallies.items()
            if counts.any() or not self.measure.is_ratio
        )
        return max(count // 2, 1) if self._mirrored else count

    @cached_property
    def every_pair(self) -> list[Pairs]:
        """For each rate, the pairs of groups in which it is defined, small ones included."""
        alpha = intervals.ALPHA / max(self.count, 1) / self.looks  # Bonferroni
        return [
            compare(rate, counts, totals, self.sample.worth(rate), alpha, self.contrast)
            for rate, (counts, totals) in self.tallies.items()
            if comparable(totals, self.contrast).size
            and (counts.any() or not self.measure.is_ratio)
        ]

    @cached_property
    def pairs(self) -> list[Pairs]:
        """The pairs that set the value and its interval."""
        return [
            pairs.among(~self.small[pairs.rate][pairs.groups].any(axis=0))
            for pairs in self.every_pair
            if self._pair_counts[pairs.rate]
        ]

    def absent(self, rate: RateOf) -> np.ndarray:
        """Flags the groups with nobody in this rate, unless they have only a few rows anyway."""
        has_rows = self.sample.sizes() > 0
        excused = self.small_groups & has_rows & self.possible
        return ~self.tallies[rate][1].any(axis=(0, 1)) & ~excused

    def apart(self, rate: RateOf) -> np.ndarray:
        """Flags the groups that share no stratum with one that they are to be set against."""
        filled = self.tallies[rate][1].any(axis=0).astype(int)
        pairs = self.contrast.pairs(np.flatnonzero(~self.small[rate]))
        unmatched = pairs[:, (filled.T @ filled)[tuple(pairs)] == 0]
        return np.isin(np.arange(len(self.sample.names)), unmatched)

    @cached_property
    def unassessed(self) -> list[str]:
        """Each comparison that could not be made."""
        sample = self.sample
        if self.measure.needs_outcomes and (sample.labels == NONE).all():
            return ["this criterion needs true outcomes, and none is known"]
        reasons = []
        for rate in self.tallies:
            whose = rate.kind.whose.format(label=f"“{sample.classes[rate.label]}”")
            absent = self.absent(rate)
            for group in np.flatnonzero(absent):
                reasons.append(f"group “{sample.names[group]}” has nobody in the test{whose}")
            for group in np.flatnonzero(self.small[rate] & ~absent & (not self.possible)):
                reasons.append(f"group “{sample.names[group]}” has too few in the test{whose}")
            if self.apart(rate).any():
                reasons.append("some groups have no members that are alike enough to compare")
        return list(dict.fromkeys(reasons))

    def interval(self, times: float = 1) -> Interval:
        """Of the worst gap, in a sample `times` as large."""
        least, most = np.hstack([pairs.bounds(times) for pairs in self.pairs]).max(axis=1).tolist()
        return least, most

    def best(self, scores: list[np.ndarray]) -> tuple[Pairs, int]:
        """The pair with the highest of these scores, which hold one array for each rate."""
        at = int(np.argmax([each.max() for each in scores]))
        return self.pairs[at], int(scores[at].argmax())

    def described(self, pairs: Pairs, at: int) -> Comparison:
        """One pair as a record."""
        low, high = pairs.groups[:, at]
        rates = rates_by_group(self.sample, pairs.rate)
        return Comparison(
            kind=pairs.rate.kind.name,
            label=self.sample.classes[pairs.rate.label] if pairs.rate.kind.per_class else None,
            low=self.sample.names[low],
            high=self.sample.names[high],
            low_rate=rates[low],
            high_rate=rates[high],
            adjusted=None if pairs.errors is None else tuple(pairs.rates[:, at]),
        )

    def best_supported(self) -> tuple[Pairs, int]:
        """The gap that is largest beside its own noise, among those between groups of some size."""
        sizes = [pairs.sizes.min(axis=0) for pairs in self.pairs]
        if max(each.max() for each in sizes) < SMALL_GROUP:
            return self.best(sizes)
        strengths = [pairs.gap / pairs.spread for pairs in self.pairs]
        return self.best(
            [np.where(n < SMALL_GROUP, -1, z) for n, z in zip(sizes, strengths, strict=True)]
        )

    def worse_off(self, pairs: Pairs, at: int) -> str | None:
        """None for equal rates, or for an outcome that is not known to be wanted."""
        side = self.sample.worse_side(pairs.rate.kind)
        if side is None or pairs.gap[at] == 0:
            return None
        return self.sample.names[pairs.groups[int(side == "high"), at]]

    def chance_of_no_gap(self) -> float:
        """The p-value for all rates being equal in all groups.

        The rates are combined by Fisher's method. Several classes' gaps between two groups often
        run one way, so they are also pooled with their signs, at the price of a second look.
        """
        each = [
            min(2 * ndtr(-(pairs.gap / pairs.spread).max()) * len(pairs.gap), 1)
            for pairs in self.pairs
        ]
        each = each[: max(len(each) // 2, 1)] if self._mirrored else each
        either_way = float(chdtrc(2 * len(each), -2 * np.log(np.maximum(each, 1e-300)).sum()))
        if len(self.pairs) < 3 or len(self.measure.kinds) > 1 or len(self.sample.names) > 2:
            return either_way
        signed = np.array([pairs.gap[0] * (1 - 2 * pairs.groups[0, 0]) for pairs in self.pairs])
        precisions = np.array([pairs.spread[0] ** -2 for pairs in self.pairs])
        one_way = 2 * ndtr(-abs(signed @ precisions) / np.sqrt(precisions.sum()))
        return min(2 * either_way, 2 * float(one_way), 1)

    def jointly_beyond(self, tolerance: float) -> bool:
        """Whether the classes' gaps, whichever way each runs, are too wide to be all within it."""
        if len(self.pairs) < 3 or len(self.measure.kinds) > 1 or len(self.sample.names) > 2:
            return False
        spreads = np.concatenate([pairs.spread for pairs in self.pairs])
        gaps = np.concatenate([pairs.gap for pairs in self.pairs])
        return jointly_past(gaps, spreads**2, tolerance)
