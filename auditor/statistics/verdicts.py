"""The one rule for a verdict, for every task: a finding passes only with no doubt on it."""

from collections.abc import Iterable
from typing import Any, get_args

from auditor.results.doubts import Doubt, DoubtKind, Population
from auditor.results.findings import Finding
from auditor.results.record import Interval, Subject, Verdict
from auditor.spec.schema import Criterion

FOUR_FIFTHS = 0.8
GRAVEST_FIRST: tuple[DoubtKind, ...] = get_args(DoubtKind)


def verdict_of(interval: Interval, tolerance: float, of_ratio: bool) -> Verdict:
    """What the interval alone says."""
    low, high = interval
    if (low >= tolerance) if of_ratio else (high <= tolerance):
        return "within"
    if (high < tolerance) if of_ratio else (low > tolerance):
        return "exceeds"
    return "inconclusive"


def finding_of(
    grouping: str | list[str],
    criterion: Criterion,
    subject: Subject,
    population: Population,
    doubts: Iterable[Doubt],
    value: float | None = None,
    interval: Interval | None = None,
    **details: Any,
) -> Finding:
    """A finding with its verdict. With no interval it is not assessable, and needs a `reason`."""
    of_ratio = criterion.measure.is_ratio
    finding = Finding(
        grouping=grouping,
        metric=criterion.metric,
        given=criterion.given,
        positive=criterion.positive,
        subject=subject,
        value=value,
        interval=interval,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict=verdict_of(interval, criterion.limit, of_ratio) if interval else "not_assessable",
        below_four_fifths=value < FOUR_FIFTHS if of_ratio and value is not None else None,
        population=population,
        **details,
    )
    return doubted(finding, doubts)


def doubted(finding: Finding, doubts: Iterable[Doubt]) -> Finding:
    """The finding with these further doubts, which rule out a pass and never soften a breach."""
    found = sorted([*finding.doubts, *doubts], key=lambda doubt: GRAVEST_FIRST.index(doubt.kind))
    if not found:
        return finding
    verdict = "inconclusive" if finding.verdict == "within" else finding.verdict
    # More cases would settle none of them.
    unsettled = {"cases_needed": None, "cases_needed_range": None}
    return finding.model_copy(update={"doubts": found, "verdict": verdict, **unsettled})
