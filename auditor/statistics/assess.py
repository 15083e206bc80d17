"""From rows to a finding and its verdict: the one way, for classes, amounts and lists."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from auditor.measures.measure import Measure
from auditor.results.doubts import Doubt
from auditor.results.findings import Finding
from auditor.results.record import Interval, Subject, Verdict
from auditor.spec.schema import Criterion
from auditor.statistics import clearing, doubts
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.doubts import Check, Inquiry
from auditor.statistics.estimator import OUTCOME_REASONS, Estimator
from auditor.statistics.intervals import Z
from auditor.statistics.list_rows import ItemRows, ListRows
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.statistics.rate_estimator import RateEstimator
from auditor.statistics.ratio_estimator import ExposureEstimator, RatioEstimator
from auditor.statistics.rows import Rows

FOUR_FIFTHS = 0.8
MOST_GROWTH = 1000
MOST_STRATA = 12  # the clearest get a finding of their own. Each is still a doubt.
AT_THE_TOLERANCE = 0.1  # nearer than this share of it, the cases needed could be any number
Grouping = str | list[str]


def estimator_of(rows: Rows, measure: Measure, looks: int = 1) -> Estimator:
    """Returns the interval method for these rows. Nothing else asks what kind they are."""
    rows = rows.weighed_for(measure.kinds)
    if isinstance(rows, ItemRows):
        return ExposureEstimator(rows, measure, looks)
    if isinstance(rows, ListRows):
        return RatioEstimator(rows, measure, looks)
    if isinstance(rows, ClassRows) and rows.chances is None:
        return RateEstimator(rows, measure, looks)
    return MeanEstimator(rows, measure, looks)


def assess(
    rows: Rows,
    grouping: Grouping,
    criterion: Criterion,
    subject: Subject = "submitted",
    looks: int = 1,
    spread: float | None = None,
) -> Finding:
    """Returns the finding on one criterion: its worst case over rates and pairs of groups.

    `looks` is as in `Estimator`. `spread` is the value's standard deviation over the calls of a
    random model.
    """
    measure = rows.measure(criterion)
    tolerance = measure.as_gap(criterion.limit)
    estimator = _sparing_small_groups(estimator_of(rows, measure, looks), tolerance)
    about = (estimator, grouping, criterion, subject)
    found = _raised(doubts.ON_EVERY_FINDING, Inquiry(estimator, criterion))
    if not estimator.pairs:
        reason = [*estimator.unassessed, _why_no_value(estimator)][0]
        return finding_of(*about, found, reason=reason, unassessed=estimator.unassessed)

    value = estimator.value(estimator.worst)
    sampled = with_spread(estimator, spread)
    least, most = sampled
    bounds = None
    if estimator.outcomes_follow_decision:
        bounds = estimator.reach(OUTCOME_REASONS).bounds
        least, most = min(least, bounds[0]), max(most, bounds[1])
    if least > tolerance:
        least = _surviving(estimator, least)
    shows_breach = least > tolerance

    estimation = estimator.estimation(tolerance, shows_breach=shows_breach)
    inquiry = Inquiry(estimator, criterion, sampled, estimation)
    found += _raised(doubts.ON_ANY_VALUE, inquiry)
    if not shows_breach:
        found += _raised(doubts.WHERE_NO_BREACH_IS_SHOWN, inquiry)
        most = reaching(most, found, measure)
    if estimator.unassessed and math.isfinite(measure.widest_gap):
        most = measure.widest_gap

    undecided = least <= tolerance < most
    needed = _needed(estimator, tolerance) if undecided and not found and not bounds else None
    at_tolerance = abs(measure.as_gap(value) - tolerance) < AT_THE_TOLERANCE * tolerance
    surest = int(estimator.pairs.least.argmax())
    lead = surest if shows_breach else estimator.best_supported
    return finding_of(
        *about,
        found,
        value,
        measure.as_interval((least, most)),
        worst=estimator.described(estimator.worst),
        beyond_chance=bool(least > 0 and estimator.pairs.least[estimator.worst] > 0),
        decisive=estimator.described(surest) if least > 0 else None,
        lead=estimator.described(lead),
        worse_off=estimator.worse_off(lead),
        comparisons=estimator.count,
        unassessed=estimator.unassessed,
        cases_needed=needed,
        cases_needed_range=None if needed is None or at_tolerance else _rounded_range(needed),
        bounds=bounds and measure.as_interval(bounds),
        call_spread=spread,
        cancelling=undecided and estimator.jointly_beyond(tolerance),
        unadjusted=None
        if rows.strata is None
        else estimator.on(estimator.rows.unadjusted()).estimate,
        estimation=estimation,
        not_cleared=clearing.named(estimator, tolerance),
    )


def _surviving(estimator: Estimator, least: float) -> float:
    """Returns how much of a gap stands, whatever is true of suspect rows that are left out."""
    unlike = [each.reason for each in estimator.suspects if each.unlike]
    if not set(unlike) - {"unmatched"}:
        return least
    return min(least, estimator.reach(unlike).bounds[0])


def _sparing_small_groups(estimator: Estimator, tolerance: float) -> Estimator:
    """Returns the estimator without the groups that are too small to judge, unless in a breach."""
    if not estimator.pairs or estimator.interval[0] > tolerance or estimator.rows.is_part:
        return estimator
    if not (uncleared := clearing.too_small_to_judge(estimator, tolerance)):
        return estimator
    spared = replace(estimator, everyone=replace(estimator.everyone, uncleared=uncleared))
    return spared if spared.pairs else estimator


def assess_with_parts(
    rows: Rows, grouping: Grouping, criterion: Criterion, spread: float | None = None
) -> tuple[Finding, list[Finding]]:
    """Returns the submitted model's finding, and those inside it.

    Those are one for each period, and one for each breach in a stratum or among pooled values. A
    finding with a breach inside it is never a pass.
    """
    whole = assess(rows, grouping, criterion, spread=spread)
    names: list[dict[str, Any]] = []
    if rows.periods is not None:
        names += [{"period": name} for name in rows.period_names]
    if whole.verdict != "exceeds":
        names += [{"unpooled": True}] * (rows.unpooled is not None)
        pooled = [each for each in whole.doubts if each.kind == "pooled_breach"]
        standing_out = [each for each in pooled if each.division == "stratum"]
        names += [
            {"stratum": name, "among": each.among} for each in standing_out for name in each.names
        ][:MOST_STRATA]
    parts = []
    blind_spots: list[Doubt] = []
    for name in names:
        own, looks = part_of(rows, **name)
        part = assess(own, grouping, criterion, looks=looks).model_copy(update=name)
        if part.period is not None or part.verdict == "exceeds":
            parts.append(part)
        blind_spots += _blind_spots(own, part, looks)
    breach = next((each for each in parts if each.verdict == "exceeds"), None)
    if whole.verdict != "within":
        return whole, parts
    if breach is None or breach.lead is None:
        doubted = {"doubts": blind_spots[:1], "verdict": "inconclusive"}
        return whole.model_copy(update=doubted if blind_spots else {}), parts
    where: dict[str, Any] = {"division": "period", "names": [breach.period]}
    if breach.period is None:
        where = {"division": "group", "names": [breach.lead.low, breach.lead.high]}
    doubt = Doubt(kind="pooled_breach", value=breach.value, **where)
    return whole.model_copy(update={"doubts": [doubt], "verdict": "inconclusive"}), parts


def _blind_spots(rows: Rows, part: Finding, looks: int) -> Iterator[Doubt]:
    """Yields the whole's doubt, where a period's own finding could not have shown its breach."""
    if part.period is None:
        return
    where: dict[str, Any] = {"division": "period", "names": [part.period]}
    for doubt in part.doubts:
        if doubt.kind == "left_out" and doubt.unlike and doubt.reason != "unmatched":
            yield Doubt(kind="not_compared", **where)
        if doubt.kind == "extreme_values":
            yield doubt.model_copy(update=where)
        if doubt.kind == "cannot_fail" and doubt.needs:
            ratio = Criterion(metric=doubt.needs)
            ratio = ratio if rows.has_outcome.any() else ratio.without_outcomes()
            if assess(rows, part.grouping, ratio, looks=looks).verdict == "exceeds":
                yield doubt.model_copy(update=where)


def part_of(
    rows: Rows,
    period: str | None = None,
    stratum: str | None = None,
    among: str | None = None,
    unpooled: bool = False,
) -> tuple[Rows, int]:
    """Returns the rows of the part that is named, or else all, and the number of such parts."""
    if period is not None:
        return rows.in_period(rows.period_names.index(period)), len(rows.period_names)
    if stratum is not None:
        return rows.in_stratum(stratum, among)
    single_values = rows.by_single_values() if unpooled else None
    return (rows if single_values is None else single_values), 1


def verdict_of(interval: Interval, criterion: Criterion, doubts: list[Doubt]) -> Verdict:
    """Returns the verdict. A doubt rules out a pass, and never softens a breach."""
    low, high = interval
    limit = criterion.limit
    if (high < limit) if criterion.measure.is_ratio else (low > limit):
        return "exceeds"
    inside = (low >= limit) if criterion.measure.is_ratio else (high <= limit)
    return "within" if inside and not doubts else "inconclusive"


def finding_of(
    estimator: Estimator,
    grouping: Grouping,
    criterion: Criterion,
    subject: Subject,
    doubts: list[Doubt],
    value: float | None = None,
    interval: Interval | None = None,
    **details: Any,
) -> Finding:
    """Returns a finding with its verdict. One with no interval needs a `reason`."""
    is_ratio = criterion.measure.is_ratio
    return Finding(
        grouping=grouping,
        metric=criterion.metric,
        given=criterion.given,
        positive=criterion.positive,
        of_decisions=criterion.of_decisions,
        subject=subject,
        value=value,
        interval=interval,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict=verdict_of(interval, criterion, doubts) if interval else "not_assessable",
        below_four_fifths=value < FOUR_FIFTHS if is_ratio and value is not None else None,
        population=estimator.population,
        doubts=doubts,
        **details,
    )


def criterion_of(finding: Finding) -> Criterion:
    """Returns the criterion that a finding is on."""
    criterion = Criterion(
        metric=finding.metric,
        tolerance=None if finding.default_tolerance else finding.tolerance,
        given=finding.given,
        positive=finding.positive,
    )
    return criterion.without_outcomes() if finding.of_decisions else criterion


def with_spread(estimator: Estimator, spread: float | None) -> Interval:
    """Returns the worst gap's interval, with a random model's spread added in quadrature."""
    if not spread:
        return estimator.interval
    gap = float(estimator.pairs.gap.max())
    below, above = (math.hypot(end - gap, Z * spread) for end in estimator.interval)
    return max(gap - below, 0), min(gap + above, estimator.measure.widest_gap)


def reaching(most: float, found: list[Doubt], measure: Measure) -> float:
    """Returns the far end of a gap's interval, moved out to what the rows left out could do."""
    bounds = [each.bounds for each in found if each.kind == "left_out" and each.bounds]
    return max([most, *(measure.as_interval(each)[1] for each in bounds)])


def _raised(checks: Iterable[Check], inquiry: Inquiry) -> list[Doubt]:
    return [doubt for check in checks for doubt in check(inquiry)]


def _why_no_value(estimator: Estimator) -> str:
    if estimator.measure.is_ratio and (~estimator.small).sum(axis=1).max() > 1:
        return "the value is zero in every group, so there is no ratio"
    return "fewer than two groups have enough test data that can be compared"


def _needed(estimator: Estimator, tolerance: float) -> int | None:
    """Returns the sample at which the same rates would give a verdict, by bisection."""

    def decided(times: float) -> bool:
        interval = estimator.interval_with(times)
        return interval is not None and not interval[0] <= tolerance < interval[1]

    few = 1.0
    enough = float(MOST_GROWTH)
    if not decided(enough):
        return None
    for _ in range(10):
        middle = math.sqrt(few * enough)
        few, enough = (few, middle) if decided(middle) else (middle, enough)
    return _rounded_up(estimator.rows.size * enough, digits=2)


def _rounded_range(needed: int) -> tuple[int, int]:
    """From even odds of a verdict to four in five, which takes twice the cases."""
    low = _rounded_up(needed, digits=1)
    return low, _rounded_up(2 * low, digits=1)


def _rounded_up(number: float, digits: int) -> int:
    step = 10 ** max(0, int(math.log10(number)) + 1 - digits)
    return int(math.ceil(number / step) * step)
