"""A criterion's worst case over classes and pairs of groups, its interval, and the verdict."""

import math
from dataclasses import replace

from auditor.results.doubts import Doubt
from auditor.results.findings import Comparison, Estimate, Finding
from auditor.results.record import Interval, Subject
from auditor.spec.schema import Criterion
from auditor.statistics import doubts, intervals
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.doubts import OUTCOME_REASONS, Account
from auditor.statistics.pairs import Pairs
from auditor.statistics.pooling import pooled_breaches
from auditor.statistics.sample import Sample
from auditor.statistics.verdicts import finding_of, verdict_of

MOST_GROWTH = 1000
AT_THE_TOLERANCE = 0.1  # nearer than this share of it, the cases needed could be any number


def assess(
    everyone: Sample,
    grouping: str | list[str],
    criterion: Criterion,
    subject: Subject,
    looks: int = 1,
    spread: float | None = None,
) -> Finding:
    """The finding on one criterion. The sample's strata are those that the criterion is given.

    `spread` is the value's standard deviation over calls of a random model.
    """
    sample = everyone.kept()
    measure = criterion.measure_among(sample.classes, sample.favourable)
    compared = Comparisons(sample, measure, looks)
    account = Account(everyone, compared)
    about = (grouping, criterion, subject, account.selection.population)
    if not compared.possible:
        reason = [*compared.unassessed, "nobody received the outcome, so there is no ratio"][0]
        return finding_of(
            *about, sample.trust.doubts, reason=reason, unassessed=compared.unassessed
        )
    tolerance = measure.as_gap(criterion.limit)
    worst = compared.best([pairs.gap for pairs in compared.pairs])
    surest = compared.best([pairs.least for pairs in compared.pairs])
    shown = compared.described(*worst)
    value = _value(sample, shown, *worst)
    gap = measure.as_gap(value)
    least, most = with_spread(compared.interval(), gap, spread)
    left_out = account.doubts((least, most), tolerance)
    bounds = None
    if account.outcomes_follow_decision:
        bounds = account.reach_of(list(OUTCOME_REASONS)).bounds
        least, most = min(least, bounds[0]), max(most, bounds[1])
    raw = Comparisons(replace(sample, strata=None), measure)
    found = [*sample.trust.doubts, *left_out]
    if least <= tolerance:
        found += _what_could_hide_a_breach(account, raw, criterion, gap)
        most = max(most, account.reach.bounds[1]) if left_out else most
    most = 1 if compared.unassessed else most
    undecided = least <= tolerance < most
    lead = surest if least > tolerance else compared.best_supported()
    needed = _needed(compared, tolerance) if undecided and not found and not bounds else None
    at_tolerance = abs(gap - tolerance) < AT_THE_TOLERANCE * tolerance
    return finding_of(
        *about,
        found,
        value,
        measure.as_interval((least, most)),
        worst=shown,
        beyond_chance=bool(least > 0 and worst[0].least[worst[1]] > 0),
        decisive=compared.described(*surest) if least > 0 else None,
        lead=compared.described(*lead),
        worse_off=compared.worse_off(*lead),
        comparisons=compared.count,
        unassessed=compared.unassessed,
        cases_needed=needed,
        cases_needed_range=None if needed is None or at_tolerance else _rounded_range(needed),
        bounds=bounds and measure.as_interval(bounds),
        call_spread=spread,
        cancelling=undecided and compared.jointly_beyond(tolerance),
        unadjusted=None if sample.strata is None else estimate_of(raw),
    )


def _what_could_hide_a_breach(
    account: Account, raw: Comparisons, criterion: Criterion, gap: float
) -> list[Doubt]:
    """The doubts that matter only where no breach is shown. `raw` compares without `given`."""
    compared = account.compared
    tolerance = compared.measure.as_gap(criterion.limit)
    found = [
        *pooled_breaches(compared, gap, tolerance),
        *doubts.not_compared(compared, account.everyone),
        *doubts.small_groups(account, tolerance),
    ]
    if factors := doubts.stand_ins(raw, compared.sample, criterion.given, tolerance):
        without = estimate_of(raw)
        found.append(Doubt(kind="given_stands_in", names=factors, value=without and without.value))
    return found


def with_spread(interval: Interval, gap: float, spread: float | None) -> Interval:
    """A gap's interval, with the spread over calls of a random model added in quadrature."""
    if not spread:
        return interval
    below, above = (math.hypot(end - gap, intervals.Z * spread) for end in interval)
    return max(gap - below, 0), min(gap + above, 1)


def estimate_of(compared: Comparisons) -> Estimate | None:
    """The worst case and its interval, with no verdict. None if nothing can be compared."""
    if not compared.possible:
        return None
    worst = compared.best([pairs.gap for pairs in compared.pairs])
    value = _value(compared.sample, compared.described(*worst), *worst)
    return Estimate(value=value, interval=compared.measure.as_interval(compared.interval()))


def _value(sample: Sample, pair: Comparison, pairs: Pairs, at: int) -> float:
    if not pairs.of_ratio:
        return float(pairs.gap[at])
    if pair.adjusted or sample.is_weighted:
        return float(1 - pairs.gap[at])
    # One division of integers, so that exactly four fifths is never flagged.
    low = pair.low_rate
    high = pair.high_rate
    return low.count * high.total / (high.count * low.total) if high.count else 1.0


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
    return _rounded_up(compared.sample.size * enough, digits=2)


def _rounded_range(needed: int) -> tuple[int, int]:
    """From even odds of a verdict to four in five, which takes twice the cases."""
    low = _rounded_up(needed, digits=1)
    return low, _rounded_up(2 * low, digits=1)


def _rounded_up(number: float, digits: int) -> int:
    step = 10 ** max(0, int(math.log10(number)) + 1 - digits)
    return int(math.ceil(number / step) * step)
