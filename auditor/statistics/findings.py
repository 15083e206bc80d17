"""A criterion's worst case over classes and pairs of groups, its interval, and the verdict."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.results.findings import Comparison, Finding
from auditor.results.record import Interval, Subject, Verdict
from auditor.spec.schema import Criterion
from auditor.statistics import intervals
from auditor.statistics.sample import RateOf, Sample

FOUR_FIFTHS = 0.8
MOST_GROWTH = 1000


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Every pair of groups in which one rate is defined. A gap is a difference, or 1 − ratio."""

    rate: RateOf
    counts: np.ndarray
    totals: np.ndarray
    low: np.ndarray
    high: np.ndarray
    gap: np.ndarray
    z: np.ndarray
    of_ratio: bool

    def bounds(self, times: float = 1) -> intervals.Bounds:
        """The least and the most that each gap could be, in a sample `times` as large."""
        counts, totals = times * self.counts, times * self.totals
        lower, higher = ((counts[side], totals[side]) for side in (self.low, self.high))
        if self.of_ratio:
            floor, ceiling = intervals.koopman(*lower, *higher, self.z)
            return np.maximum(1 - ceiling[0], 0), 1 - np.minimum(floor[1], 1 / ceiling[1])
        floor, ceiling = intervals.newcombe(*higher, *lower, self.z)
        return np.maximum(floor[0], 0), np.maximum(ceiling[1], -floor[1])

    @cached_property
    def least(self) -> np.ndarray:
        return self.bounds()[0]

    def comparison(self, sample: Sample, by: np.ndarray) -> Comparison:
        low, high = self.low[by.argmax()], self.high[by.argmax()]
        return Comparison(
            kind=self.rate.kind,
            label=None if self.rate.kind == "accuracy" else sample.classes[self.rate.label],
            low=sample.names[low],
            high=sample.names[high],
            low_rate=intervals.rate(self.counts[low], self.totals[low]),
            high_rate=intervals.rate(self.counts[high], self.totals[high]),
        )


def not_assessable(
    grouping: str | list[str], criterion: Criterion, subject: Subject, reason: str
) -> Finding:
    return Finding(
        grouping=grouping,
        metric=criterion.metric,
        subject=subject,
        value=None,
        interval=None,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict="not_assessable",
        reason=reason,
    )


def assess(
    sample: Sample, grouping: str | list[str], criterion: Criterion, subject: Subject
) -> Finding:
    of_ratio = criterion.metric == "impact_ratio"
    tallies = {rate: sample.tally(rate) for rate in sample.rates(criterion.metric)}
    unassessed = _unassessed(sample, tallies)
    usable = {
        rate: (counts, totals)
        for rate, (counts, totals) in tallies.items()
        if totals.any(axis=0).sum() > 1 and (counts.any() or not of_ratio)
    }
    if {rate.kind for rate in usable} != {rate.kind for rate in tallies}:
        reason = (
            unassessed[0] if unassessed else "nobody received the outcome, so there is no ratio"
        )
        finding = not_assessable(grouping, criterion, subject, reason)
        return finding.model_copy(update={"unassessed": unassessed})
    comparisons = sum(math.comb(int(totals.any(axis=0).sum()), 2) for _, totals in usable.values())
    mirrored = criterion.metric in ("statistical_parity", "equalized_odds")
    if mirrored and sample.favourable is None and len(sample.classes) == 2:
        comparisons //= 2  # one class's gaps are the other's
    alpha = intervals.ALPHA / comparisons  # Bonferroni
    compared = [_compare(rate, *tally, alpha, of_ratio) for rate, tally in usable.items()]
    worst = max(compared, key=lambda pairs: pairs.gap.max())
    surest = max(compared, key=lambda pairs: pairs.least.max())
    shown = worst.comparison(sample, worst.gap)
    value, interval = _ratio(shown) if of_ratio else float(worst.gap.max()), _interval(compared)
    if unassessed:  # a comparison that could not be made might hide any gap
        interval = (0.0, interval[1]) if of_ratio else (interval[0], 1.0)
    verdict = _verdict(interval, criterion.limit, of_ratio)
    undecided = verdict == "inconclusive" and not unassessed
    return Finding(
        grouping=grouping,
        metric=criterion.metric,
        subject=subject,
        value=value,
        interval=interval,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict=verdict,
        worst=shown,
        beyond_chance=bool(worst.least[worst.gap.argmax()] > 0),
        decisive=surest.comparison(sample, surest.least) if surest.least.any() else None,
        comparisons=comparisons,
        unassessed=unassessed,
        cases_needed=(
            _needed(len(sample.labels), compared, criterion.limit) if undecided else None
        ),
        below_four_fifths=value < FOUR_FIFTHS if of_ratio else None,
    )


def _ratio(pair: Comparison) -> float:
    """In one division of integers, so that exactly four fifths is never flagged."""
    low, high = pair.low_rate, pair.high_rate
    return low.count * high.total / (high.count * low.total) if high.count else 1.0


def _unassessed(sample: Sample, tallies: dict[RateOf, tuple[np.ndarray, np.ndarray]]) -> list[str]:
    reasons = []
    for rate, (_, totals) in tallies.items():
        relation = {"tpr": "is", "fpr": "is not"}.get(rate.kind)
        whose = f" whose true outcome {relation} “{sample.classes[rate.label]}”" if relation else ""
        for group in np.flatnonzero(~totals.any(axis=0)):
            reasons.append(f"group “{sample.names[group]}” has no test cases{whose}")
    return list(dict.fromkeys(reasons))


def _compare(
    rate: RateOf, by_cluster: np.ndarray, sizes: np.ndarray, alpha: float, of_ratio: bool
) -> _Pairs:
    counts, totals = by_cluster.sum(axis=0), sizes.sum(axis=0)
    present = np.flatnonzero(totals)
    present = present[np.argsort(counts[present] / totals[present], kind="stable")]
    first, second = np.triu_indices(len(present), 1)
    low, high = present[first], present[second]
    # Any one comparison could overstate the worst gap, so the least is corrected for all of them.
    # To understate it, the truly worst comparison must itself miss, which needs no correction.
    z = np.stack(
        [
            intervals.critical_values(
                by_cluster[:, present], sizes[:, present], level, of_ratio=of_ratio
            )[first, second]
            for level in (alpha, intervals.ALPHA)
        ]
    )
    lower, higher = counts[low] / totals[low], counts[high] / totals[high]
    gap = higher - lower
    if of_ratio:
        gap = 1 - np.divide(lower, higher, out=np.ones(len(low)), where=higher > 0)
    return _Pairs(rate, counts, totals, low, high, gap, z, of_ratio)


def _interval(compared: list[_Pairs], times: float = 1) -> Interval:
    least, most = np.hstack([pairs.bounds(times) for pairs in compared]).max(axis=1).tolist()
    return (1 - most, 1 - least) if compared[0].of_ratio else (least, most)


def _verdict(interval: Interval, tolerance: float, of_ratio: bool) -> Verdict:
    low, high = interval
    if (low >= tolerance) if of_ratio else (high <= tolerance):
        return "within"
    if (high < tolerance) if of_ratio else (low > tolerance):
        return "exceeds"
    return "inconclusive"


def _needed(cases: int, compared: list[_Pairs], tolerance: float) -> int | None:
    """The sample at which the same rates would give a verdict, by bisection."""

    def decided(times: float) -> bool:
        interval = _interval(compared, times)
        return _verdict(interval, tolerance, compared[0].of_ratio) != "inconclusive"

    few, enough = 1.0, float(MOST_GROWTH)
    if not decided(enough):
        return None
    for _ in range(10):
        middle = math.sqrt(few * enough)
        few, enough = (few, middle) if decided(middle) else (middle, enough)
    needed = cases * enough
    step = 10 ** max(0, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / step) * step)
