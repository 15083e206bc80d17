"""A criterion's worst case over classes and pairs of groups, its interval, and the verdict."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtr

from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Comparison, Estimate, Finding
from auditor.results.record import Interval, Subject, Verdict
from auditor.spec.schema import Criterion
from auditor.statistics import intervals, missing
from auditor.statistics.pairs import Pairs, comparable, compare, jointly_past, strata_disagree
from auditor.statistics.rates import SMALL_GROUP, rates_by_group
from auditor.statistics.sample import NONE, Sample

FOUR_FIFTHS = 0.8
MOST_GROWTH = 1000
AT_THE_TOLERANCE = 0.1  # nearer than this share of it, the cases needed could be any number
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


def not_assessable(
    grouping: str | list[str], criterion: Criterion, subject: Subject, reason: str
) -> Finding:
    """A finding with no value."""
    return Finding(
        grouping=grouping,
        metric=criterion.metric,
        given=criterion.given,
        subject=subject,
        value=None,
        interval=None,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict="not_assessable",
        reason=reason,
    )


def assess(
    sample: Sample,
    grouping: str | list[str],
    criterion: Criterion,
    subject: Subject,
    looks: int = 1,
    spread: float | None = None,
) -> Finding:
    """The finding on one criterion. The sample's strata are those that the criterion is given.

    `spread` is the value's standard deviation over calls of a random model.
    """
    measure = criterion.measure
    compared = Comparisons(sample, measure, looks)
    if not compared.possible:
        reasons = [*compared.unassessed, "nobody received the outcome, so there is no ratio"]
        finding = not_assessable(grouping, criterion, subject, reasons[0])
        return finding.model_copy(update={"unassessed": compared.unassessed})
    tolerance = measure.as_gap(criterion.limit)
    worst = compared.best([pairs.gap for pairs in compared.pairs])
    surest = compared.best([pairs.least for pairs in compared.pairs])
    shown = compared.described(*worst)
    value = _value(sample, shown, *worst)
    least, most = compared.interval()
    if spread:
        gap = measure.as_gap(value)
        least = max(gap - math.hypot(gap - least, intervals.Z * spread), 0)
        most = min(gap + math.hypot(most - gap, intervals.Z * spread), 1)
    hidden, bounds = _hidden_gap(compared)
    unassessed = compared.unassessed
    if most <= tolerance and compared.cancel_within(tolerance):
        hidden = 1
        unassessed = [*unassessed, "the gap runs opposite ways among like cases, and cancels"]
    most = max(most, hidden)
    if bounds:
        least = min(least, *map(measure.as_gap, bounds))
    interval = (1 - most, 1 - least) if measure.is_ratio else (least, most)
    verdict = _verdict(interval, criterion.limit, measure.is_ratio)
    lead = surest if verdict == "exceeds" else compared.best_supported()
    needed = (
        _needed(compared, tolerance) if verdict == "inconclusive" and hidden <= tolerance else None
    )
    at_tolerance = abs(measure.as_gap(value) - tolerance) < AT_THE_TOLERANCE * tolerance
    return Finding(
        grouping=grouping,
        metric=criterion.metric,
        given=criterion.given,
        subject=subject,
        value=value,
        interval=interval,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict=verdict,
        worst=shown,
        beyond_chance=bool(least > 0 and worst[0].least[worst[1]] > 0),
        decisive=compared.described(*surest) if least > 0 else None,
        lead=compared.described(*lead),
        worse_off=compared.worse_off(*lead),
        comparisons=compared.count,
        unassessed=unassessed,
        cases_needed=needed,
        cases_needed_range=None if needed is None or at_tolerance else _rounded_range(needed),
        below_four_fifths=value < FOUR_FIFTHS if measure.is_ratio else None,
        bounds=bounds,
        call_spread=spread,
        cancelling=verdict == "inconclusive" and compared.jointly_beyond(tolerance),
        unadjusted=_unadjusted(sample, criterion),
    )


def _value(sample: Sample, pair: Comparison, pairs: Pairs, at: int) -> float:
    if not pairs.of_ratio:
        return float(pairs.gap[at])
    if pair.adjusted or sample.weights is not None:
        return float(1 - pairs.gap[at])
    # One division of integers, so that exactly four fifths is never flagged.
    low, high = pair.low_rate, pair.high_rate
    return low.count * high.total / (high.count * low.total) if high.count else 1.0


def _hidden_gap(compared: Comparisons) -> tuple[float, Interval | None]:
    """The widest gap that the data cannot rule out, and any bounds from missing outcomes."""
    measure = compared.measure
    hidden = 1.0 if compared.unassessed else 0.0
    if not measure.needs_outcomes or not missing.follow_decision(compared.sample):
        return hidden, None
    if compared.pairs[0].errors is not None:  # the strata's weights would be unknown too
        return 1.0, (0.0, 1.0)
    bounds = missing.outcome_bounds(compared.sample, measure)
    return max(hidden, *map(measure.as_gap, bounds)), bounds


def _unadjusted(sample: Sample, criterion: Criterion) -> Estimate | None:
    if sample.strata is None:
        return None
    raw = assess(replace(sample, strata=None), "", criterion, "submitted")
    if raw.value is None or raw.interval is None:
        return None
    return Estimate(value=raw.value, interval=raw.interval)


def _verdict(interval: Interval, tolerance: float, of_ratio: bool) -> Verdict:
    low, high = interval
    if (low >= tolerance) if of_ratio else (high <= tolerance):
        return "within"
    if (high < tolerance) if of_ratio else (low > tolerance):
        return "exceeds"
    return "inconclusive"


def _needed(compared: Comparisons, tolerance: float) -> int | None:
    """The sample at which the same rates would give a verdict, by bisection."""

    def decided(times: float) -> bool:
        return _verdict(compared.interval(times), tolerance, of_ratio=False) != "inconclusive"

    few = 1.0
    enough = float(MOST_GROWTH)
    if not decided(enough):
        return None
    for _ in range(10):
        middle = math.sqrt(few * enough)
        few, enough = (few, middle) if decided(middle) else (middle, enough)
    return _rounded_up(len(compared.sample) * enough, digits=2)


def _rounded_range(needed: int) -> tuple[int, int]:
    """From even odds of a verdict to four in five, which takes twice the cases."""
    low = _rounded_up(needed, digits=1)
    return low, _rounded_up(2 * low, digits=1)


def _rounded_up(number: float, digits: int) -> int:
    step = 10 ** max(0, int(math.log10(number)) + 1 - digits)
    return int(math.ceil(number / step) * step)
