"""A classifier's findings as formats 1 and 2 computed them, so that their folders still verify.

Both let small groups set a value, left out rows with a blank `given`, weighed all strata by Mantel
and Haenszel, and had no doubts: whatever could hide a gap widened the interval. Format 1 also took
the cases in a group's own rate as independent.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.codes import NONE
from auditor.folder.facts import differences, facts
from auditor.measures.measure import Measure, RateOf
from auditor.models.model import Outputs
from auditor.population.groups import BLANK, Stratification
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.record import Interval, Subject
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics import intervals
from auditor.statistics.bounds import could_count
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.findings import estimate_of, with_spread
from auditor.statistics.missing import are_assumed, follow_decision
from auditor.statistics.pairs import Contrast
from auditor.statistics.rates import accuracy
from auditor.statistics.sample import Sample
from auditor.statistics.usefulness import is_useless, judged, usefulness
from auditor.statistics.verdicts import verdict_of
from auditor.tasks.nodes import findings
from auditor.tasks.nodes.cohort import Cohort, Requirement
from auditor.tasks.nodes.held_out import HeldOut

REDEFINED = ("average_precision", "impact_ratio")  # in the tables of rates


@dataclass(frozen=True, eq=False)
class _OldSample(Sample):
    """A sample in which no group is small, and no group's mix of strata is taken."""

    def small(self, rate: RateOf) -> np.ndarray:
        return np.bincount(self.groups[self.rows(rate)], minlength=len(self.names)) == 0

    def contrast(self, measure: Measure) -> Contrast:
        return Contrast(measure.is_ratio)

    def rows(self, rate: RateOf) -> np.ndarray:
        rows = super().rows(rate)
        return rows if self.strata is None else rows[self.strata[rows] != NONE]

    def worth(self, rate: RateOf) -> np.ndarray:
        return Sample.worth(replace(self, strata=None), rate)


def classifier_differences(
    results: Results, held_out: HeldOut, changed: dict[Subject, Outputs]
) -> Iterator[str]:
    """Each stored fact that the evidence does not give."""
    version = results.format_version
    for at, finding in enumerate(results.findings):
        yield from _finding(finding, f"findings[{at}]", results, held_out, changed)
    fresh = findings.rates(held_out, changed)
    yield from differences(_kept(facts(results.rates), version), fresh, "rates")
    sample = held_out.cases.sample(held_out.outputs, held_out.primary)
    model = results.model
    yield from differences(
        _kept(facts(model.accuracy), version), accuracy(sample), "model.accuracy"
    )
    if stored := model.usefulness:
        now = judged(stored.measure, sample.labelled(), stored.required)
        useful = now and now.interval[0] > now.chance and now.value >= (now.required or 0)
        then = now and now.model_copy(update={"useful": useful})
        yield from differences(stored, then, "model.usefulness")
        yield from differences(model.useless, not useful, "model.useless")


def _kept(stored: Any, version: int) -> Any:
    """Stored rates, without the fields that now mean something else."""
    if isinstance(stored, list):
        return [_kept(each, version) for each in stored]
    if not isinstance(stored, dict):
        return stored
    ignored = list(REDEFINED)
    if version == 1 and "total" in stored:
        plain = intervals.rate(stored["count"], stored["total"]).interval
        ignored += [] if any(differences(stored["interval"], plain, "")) else ["interval"]
    return {key: _kept(value, version) for key, value in stored.items() if key not in ignored}


def _finding(
    stored: Finding,
    where: str,
    results: Results,
    held_out: HeldOut,
    changed: dict[Subject, Outputs],
) -> Iterator[str]:
    if stored.subject == "mitigated" and getattr(results.mitigation, "protocol", "") == "paper":
        yield from differences(stored.verdict, "not_assessable", f"{where}.verdict")
        return
    matter = [each.subject_matter for each in results.findings]
    requirement = held_out.requirements[matter.index(stored.subject_matter)]
    outputs = changed.get(stored.subject, held_out.outputs)
    cases = held_out.cases_for(outputs) if stored.subject in changed else held_out.cases
    looks = 1
    if stored.period is not None:
        looks = len(cases.period_names)
        cases = cases.in_period(cases.period_names.index(stored.period))
    compared = _compared(cases, outputs, requirement, looks)
    fresh = _facts_then(compared, stored)
    own = _kept({key: facts(getattr(stored, key)) for key in fresh}, results.format_version)
    yield from differences(own, fresh, where)
    if stored.change and stored.value is not None:
        before = estimate_of(_compared(cases, held_out.outputs, requirement, 1))
        change = before and stored.value - before.value
        yield from differences(stored.change.value, change, f"{where}.change.value")


def _compared(cases: Cohort, outputs: Outputs, requirement: Requirement, looks: int) -> Comparisons:
    sample = _OldSample(**vars(cases.sample(outputs, requirement)))
    return Comparisons(sample, requirement.measure, looks)


def _facts_then(compared: Comparisons, stored: Finding) -> dict[str, Any]:
    measure = compared.measure
    if (estimate := estimate_of(compared)) is None:
        return {"value": None, "interval": None, "verdict": "not_assessable"}
    gap = measure.as_gap(estimate.value)
    least, most = with_spread(compared.interval(), gap, stored.call_spread)
    if stored.unassessed or any(empty.any() for empty in compared.small.values()):
        most = 1
    if measure.needs_outcomes and follow_decision(compared.sample):
        stratified = compared.pairs[0].errors is not None
        narrowest, widest = (0, 1) if stratified else _outcome_bounds(compared.sample, measure)
        least, most = min(least, narrowest), max(most, widest)
    interval = measure.as_interval((float(least), float(most)))
    return {
        "value": estimate.value,
        "interval": interval,
        "verdict": verdict_of(interval, stored.tolerance, measure.is_ratio),
        "worst": compared.described(*compared.best([pairs.gap for pairs in compared.pairs])),
        "comparisons": compared.count,
    }


def _outcome_bounds(sample: Sample, measure: Measure) -> Interval:
    """The least and the most that the gap could be, with no allowance for sampling error."""
    grouped = sample.subset(sample.groups != NONE)
    weights = np.ones(len(grouped)) if grouped.weights is None else grouped.weights
    ends = []
    for rate in sample.rates(measure):
        could_hit, could_miss = could_count(grouped, rate)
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
    sample = cases.sample(held_out.outputs, held_out.primary)
    if results.model.access != "trained":
        assumed = are_assumed(sample, may_be_perfect=bool(results.scope.leaks))
        cases = cases if assumed is None else cases.disbelieving(assumed)
        sample = cases.sample(held_out.outputs, held_out.primary)
    useless = is_useless(sample, usefulness(sample, UsefulnessSpec()))
    cases = replace(cases, trust=replace(cases.trust, useful=cases.trust.useful and not useless))
    requirements = [
        replace(each, strata=each.strata and _with_blanks(each.strata))
        for each in held_out.requirements
    ]
    return replace(held_out, cases=cases, requirements=requirements)


def _with_blanks(strata: Stratification) -> Stratification:
    """Those formats kept a stratum's number, and not its values."""
    count = int(strata.codes.max(initial=0)) + 1
    names = [*(f"number {code}" for code in range(count)), BLANK]
    codes = np.where(strata.codes == NONE, count, strata.codes)
    return Stratification(codes, [[name] for name in names])
