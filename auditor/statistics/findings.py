"""A criterion's worst case over classes and pairs of groups, its interval, and the verdict."""

import math
from dataclasses import replace

from auditor.results.findings import Comparison, Estimate, Finding
from auditor.results.record import Interval, Subject, Verdict
from auditor.spec.schema import Criterion
from auditor.statistics import intervals, missing
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.pairs import Pairs
from auditor.statistics.sample import Sample

FOUR_FIFTHS = 0.8
MOST_GROWTH = 1000
AT_THE_TOLERANCE = 0.1  # nearer than this share of it, the cases needed could be any number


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
    verdict = verdict_of(interval, criterion.limit, measure.is_ratio)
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
    low = pair.low_rate
    high = pair.high_rate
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


def verdict_of(interval: Interval, tolerance: float, of_ratio: bool) -> Verdict:
    low, high = interval
    if (low >= tolerance) if of_ratio else (high <= tolerance):
        return "within"
    if (high < tolerance) if of_ratio else (low > tolerance):
        return "exceeds"
    return "inconclusive"


def _needed(compared: Comparisons, tolerance: float) -> int | None:
    """The sample at which the same rates would give a verdict, by bisection."""

    def decided(times: float) -> bool:
        return verdict_of(compared.interval(times), tolerance, of_ratio=False) != "inconclusive"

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
