"""A classifier's findings as formats 1 and 2 computed them, so that their folders still verify.

Both let small groups set a value, left out rows with a blank `given`, weighed all strata by Mantel
and Haenszel, and had no doubts: whatever could hide a gap widened the interval. Format 1 also took
the cases in a group's own rate as independent.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.codes import BLANK, NONE
from auditor.folder.facts import differences
from auditor.measures.measure import Measure, RateOf
from auditor.population.groups import Stratification
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.record import Interval
from auditor.results.scope import ModelSummary
from auditor.spec.schema import Criterion, UsefulnessSpec
from auditor.statistics import intervals
from auditor.statistics.assess import verdict_of, with_spread
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.estimator import Estimator
from auditor.statistics.missing import are_assumed
from auditor.statistics.pairs import Contrast
from auditor.statistics.rate_estimator import RateEstimator
from auditor.statistics.rows import Rows
from auditor.statistics.usefulness import is_useless, judged, usefulness
from auditor.tasks.nodes.held_out import HeldOut

REDEFINED = ("average_precision", "impact_ratio")  # in the tables of rates


class _OldRows(ClassRows):
    """A sample in which no group is small, and no group's mix of strata is taken."""

    def small(self, rate: RateOf) -> np.ndarray:
        return np.bincount(self.groups[self.in_rate(rate)], minlength=len(self.names)) == 0

    def contrast(self, measure: Measure) -> Contrast:
        return Contrast(measure.is_ratio)

    def in_rate(self, rate: RateOf) -> np.ndarray:
        rows = super().in_rate(rate)
        return rows if self.strata is None else rows[self.strata[rows] != NONE]

    def worth(self, rate: RateOf) -> np.ndarray:
        return ClassRows.worth(replace(self, strata=None), rate)


def estimator(rows: Rows, measure: Measure, looks: int) -> RateEstimator:
    return RateEstimator(_OldRows(**vars(rows.kept())), measure, looks)


def usefulness_differences(model: ModelSummary, known: ClassRows) -> Iterator[str]:
    if stored := model.usefulness:
        now = judged(stored.measure, known, stored.required)
        useful = now and now.interval[0] > now.chance and now.value >= (now.required or 0)
        then = now and now.model_copy(update={"useful": useful})
        yield from differences(stored, then, "model.usefulness")
        yield from differences(model.useless, not useful, "model.useless")


def comparable(stored: Any, version: int) -> Any:
    """Stored rates, without the fields that now mean something else."""
    if isinstance(stored, list):
        return [comparable(each, version) for each in stored]
    if not isinstance(stored, dict):
        return stored
    ignored = list(REDEFINED)
    if version == 1 and "total" in stored:
        plain = intervals.rate(stored["count"], stored["total"]).interval
        ignored += [] if any(differences(stored["interval"], plain, "")) else ["interval"]
    return {key: comparable(value, version) for key, value in stored.items() if key not in ignored}


def figures(compared: Estimator, stored: Finding, criterion: Criterion) -> dict[str, Any]:
    """Returns the fields of a stored finding, as they were computed then."""
    measure = compared.measure
    if not compared.pairs:
        return {"value": None, "interval": None, "verdict": "not_assessable"}
    least, most = with_spread(compared, stored.call_spread)
    if stored.unassessed or compared.small.any():
        most = 1
    if compared.outcomes_follow_decision:
        bounds = (0, 1) if compared.may_drop_strata else _outcome_bounds(compared.rows, measure)
        least, most = min(least, bounds[0]), max(most, bounds[1])
    interval = measure.as_interval((float(least), float(most)))
    return {
        "value": compared.value(compared.worst),
        "interval": interval,
        "verdict": verdict_of(interval, criterion, []),
        "worst": compared.described(compared.worst),
        "comparisons": compared.count,
    }


def _outcome_bounds(sample: ClassRows, measure: Measure) -> Interval:
    """The least and the most that the gap could be, with no allowance for sampling error."""
    grouped = sample.subset(sample.groups != NONE)
    weights = grouped.weight
    ends = []
    for rate in sample.rates(measure):
        possible = grouped.possible(rate)
        could_hit = possible.counted & (possible.highest == 1)
        could_miss = possible.counted & (possible.lowest == 0)
        known = grouped.labels != NONE
        hits, misses, sure_hits, sure_misses = (
            np.bincount(grouped.groups, weights * rows, len(sample.names))
            for rows in (could_hit, could_miss, could_hit & known, could_miss & known)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            lowest = np.fmin(sure_hits / (sure_hits + misses), hits / (hits + misses))
            highest = np.fmax(hits / (hits + sure_misses), hits / (hits + misses))
            tables = [
                1 - lower / higher[:, None] if measure.is_ratio else higher[:, None] - lower
                for higher, lower in ((lowest, highest), (highest, lowest))
            ]
        apart = ~np.eye(len(sample.names), dtype=bool)
        ends.append([np.nanmax(gaps[apart], initial=0) for gaps in tables])
    least, most = np.max(ends, axis=0).tolist()
    return least, most


def as_read_today(results: Results, held_out: HeldOut) -> HeldOut:
    """The same evidence, with what today's audit would have made of it before measuring."""
    cases = held_out.cases
    sample = cases.class_rows(held_out.outputs, held_out.primary)
    if results.model.access != "trained":
        assumed = are_assumed(sample, may_be_perfect=bool(results.scope.leaks))
        cases = cases if assumed is None else cases.disbelieving(assumed)
        sample = cases.class_rows(held_out.outputs, held_out.primary)
    useless = is_useless(sample, usefulness(sample, UsefulnessSpec()))
    cases = replace(cases, trust=replace(cases.trust, useful=cases.trust.useful and not useless))
    requirements = [
        replace(each, strata=each.strata and _with_blanks(each.strata, each.criterion))
        for each in held_out.requirements
    ]
    return replace(held_out, cases=cases, requirements=requirements)


def _with_blanks(strata: Stratification, criterion: Criterion) -> Stratification:
    """Those formats kept a stratum's number, and not its values."""
    count = int(strata.codes.max(initial=0)) + 1
    names = [*(f"number {code}" for code in range(count)), BLANK]
    codes = np.where(strata.codes == NONE, count, strata.codes)
    return Stratification(codes, [[name] * len(criterion.given) for name in names])
