"""Widening intervals for the number of finalists, so that whichever passes keeps its coverage."""

from scipy.special import ndtri

from auditor.results.findings import Change, Finding
from auditor.statistics.assess import criterion_of, verdict_of
from auditor.statistics.intervals import ALPHA, Z


def _stretch(finalists: int) -> float:
    """Returns Bonferroni's margin as a multiple of the usual one."""
    return float(ndtri(1 - ALPHA / 2 / finalists) / Z)


def corrected_change(change: Change | None, finalists: int) -> Change | None:
    """Returns the change with the interval that holds for all the finalists at once."""
    if change is None or finalists < 2:
        return change
    ends = [change.value + _stretch(finalists) * (end - change.value) for end in change.interval]
    return Change(value=change.value, interval=ends)


def corrected_finding(finding: Finding, finalists: int) -> Finding:
    """Returns the same for a finding, with the verdict that follows."""
    if finding.value is None or finding.interval is None or finalists < 2:
        return finding
    criterion = criterion_of(finding)
    measure = criterion.measure
    gap = measure.as_gap(finding.value)
    least, most = (
        gap + _stretch(finalists) * (end - gap) for end in measure.as_interval(finding.interval)
    )
    interval = measure.as_interval((max(least, 0.0), min(most, measure.widest_gap)))
    update = {
        "interval": interval,
        "verdict": verdict_of(interval, criterion, finding.doubts),
        "change": corrected_change(finding.change, finalists),
    }
    return finding.model_copy(update=update)


def is_clearly(change: Change | None, sign: int) -> bool:
    """Returns whether the whole interval is on that side of zero."""
    return change is not None and all(sign * end > 0 for end in change.interval)
