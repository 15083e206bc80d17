"""Every comparison that a criterion makes in one sample, and those that it cannot."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtr

from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Comparison
from auditor.results.record import Interval
from auditor.statistics import intervals
from auditor.statistics.pairs import Pairs, comparable, compare, jointly_past, strata_disagree
from auditor.statistics.rates import SMALL_GROUP, rates_by_group
from auditor.statistics.sample import NONE, Sample

LEAST_MATCHED = 0.5


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Everything that one criterion compares in one sample.

    `looks` is how many such samples are examined, such as periods, for one false alarm in twenty.
    """

    sample: Sample
    measure: Measure
    looks: int = 1

    @cached_property
    def _tallies(self) -> dict[RateOf, tuple[np.ndarray, np.ndarray]]:
        sample = self.sample
        return {
            rate: sample.tally(rate, sample.strata_for(self.measure, rate))
            for rate in sample.rates(self.measure)
        }

    @cached_property
    def _usable(self) -> dict[RateOf, tuple[np.ndarray, np.ndarray]]:
        return {
            rate: (counts, totals)
            for rate, (counts, totals) in self._tallies.items()
            if comparable(totals) and (counts.any() or not self.measure.is_ratio)
        }

    @property
    def possible(self) -> bool:
        """Whether each kind of rate can be compared at least once."""
        return {rate.kind for rate in self._usable} == set(self.measure.kinds)

    @property
    def _mirrored(self) -> bool:
        return (
            self.measure.mirrored
            and self.sample.favourable is None
            and len(self.sample.classes) == 2
        )

    @cached_property
    def count(self) -> int:
        count = sum(len(comparable(totals)) for _, totals in self._usable.values())
        return max(count // 2, 1) if self._mirrored else count

    @cached_property
    def pairs(self) -> list[Pairs]:
        alpha = intervals.ALPHA / self.count / self.looks  # Bonferroni
        return [
            compare(rate, *tally, self.sample.worth(rate), alpha, self.measure.is_ratio)
            for rate, tally in self._usable.items()
        ]

    @cached_property
    def unassessed(self) -> list[str]:
        """Each comparison that could not be made."""
        sample = self.sample
        if self.measure.needs_outcomes and (sample.labels == NONE).all():
            return ["this criterion needs true outcomes, and none is known"]
        if sample.strata is not None and (sample.strata == NONE).all():
            return ["no test case has a value for what the criterion is given"]
        reasons = []
        for rate, (_, totals) in self._tallies.items():
            whose = rate.kind.whose.format(label=f"“{sample.classes[rate.label]}”")
            present = totals.any(axis=(0, 1))
            for group in np.flatnonzero(~present):
                reasons.append(f"group “{sample.names[group]}” has no test cases{whose}")
            if len(comparable(totals)) < math.comb(int(present.sum()), 2):
                reasons.append("some groups have no cases that are alike enough to compare")
            elif (share := self._least_matched(rate, totals)) < LEAST_MATCHED:
                reasons.append(f"only {share:.0%} of one group have cases like them in another")
        return list(dict.fromkeys(reasons))

    def _least_matched(self, rate: RateOf, totals: np.ndarray) -> float:
        """The least share of a group's cases that lie in a stratum which it shares with another."""
        sizes = totals.sum(axis=0)
        whole = self.sample.unclustered().tally(rate)[1][0, 0]
        shares = [
            sizes[:, pair][(sizes[:, pair] > 0).all(axis=1)].sum(axis=0) / whole[list(pair)]
            for pair in comparable(totals)
        ]
        return float(np.min(shares, initial=1))

    def cancel_within(self, tolerance: float) -> bool:
        """Whether a pooled gap hides strata that, taken together, are past the tolerance."""
        for pairs in self.pairs:
            if pairs.errors is None:
                continue
            hits, sizes = (
                each.sum(axis=0) * self.sample.worth(pairs.rate)
                for each in self._usable[pairs.rate]
            )
            for at, groups in enumerate(pairs.groups.T):
                allowed = tolerance * pairs.rates[1, at] if pairs.of_ratio else tolerance
                effect = (pairs.z[1, at] / intervals.Z) ** 2
                if strata_disagree(hits[:, groups], sizes[:, groups], allowed, effect):
                    return True
        return False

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
        kind = pairs.rate.kind
        side = kind.worse
        if self.sample.favourable is None and kind.per_class:
            # With two classes, being caught more often is no advantage.
            side = kind.worse_in_any_class if len(self.sample.classes) > 2 else None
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
