"""What unknown outcomes and unknown groups could hide."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from auditor.measures.classification import SELECTION
from auditor.measures.measure import Measure, RateOf
from auditor.results.record import Interval
from auditor.results.scope import MissingOutcomes
from auditor.statistics import intervals
from auditor.statistics.sample import NONE, Sample

SIGNIFICANCE = 0.01
LEAST_DIFFERENCE = 0.05  # between decisions, in the share of outcomes known, relative to the most


def missing_outcomes(sample: Sample) -> MissingOutcomes | None:
    """How many outcomes are unknown under each decision. None if all are known, or none is."""
    missing = sample.labels == NONE
    if not missing.any() or missing.all():
        return None
    by_decision = {
        name: intervals.rate(missing[decided].sum(), decided.sum())
        for label, name in enumerate(sample.classes)
        if (decided := sample.terms(RateOf(SELECTION, label))[1] > 0).any()
    }
    return MissingOutcomes(
        missing=intervals.rate(missing.sum(), len(missing)),
        by_decision=by_decision,
        follow_decision=follow_decision(sample),
    )


def follow_decision(sample: Sample) -> bool:
    """Whether an outcome is known more often after one decision than another, in all or a group."""
    known = sample.labels != NONE
    if known.all() or not known.any():
        return False
    parts = [np.ones_like(known), *(sample.groups == code for code in range(len(sample.names)))]
    for members in parts:
        totals = np.bincount(sample.decisions[members])
        counts = np.bincount(sample.decisions[members], known[members])[totals > 0]
        totals = totals[totals > 0]
        if len(totals) < 2 or counts.sum() in (0, totals.sum()):
            continue
        share = counts.sum() / totals.sum()
        pearson = ((counts - share * totals) ** 2 / totals).sum() / (share * (1 - share))
        differ = np.ptp(counts / totals) >= LEAST_DIFFERENCE * (counts / totals).max()
        if differ and chdtrc(len(totals) - 1, pearson) < SIGNIFICANCE / len(parts):
            return True
    return False


def outcome_bounds(sample: Sample, measure: Measure) -> Interval:
    """The least and the most that the criterion's value could be, whatever the missing outcomes."""
    missing = sample.labels == NONE
    extremes = []
    for rate in sample.rates(measure):
        asked = rate.label if rate.kind.per_class else sample.decisions
        fillings = (asked, (asked + 1) % len(sample.classes))
        terms = [
            replace(sample, labels=np.where(missing, filling, sample.labels)).terms(rate)
            for filling in fillings
        ]
        could_hit = np.any([counted & (values > 0) for counted, values in terms], axis=0)
        could_miss = np.any([counted & (values == 0) for counted, values in terms], axis=0)
        could_leave = np.any([~counted for counted, _ in terms], axis=0)
        misses = _by_group(sample, could_miss)
        sure_misses = _by_group(sample, could_miss & ~could_hit & ~could_leave)
        hits = _by_group(sample, could_hit)
        sure_hits = _by_group(sample, could_hit & ~could_miss & ~could_leave)
        with np.errstate(invalid="ignore"):
            lowest = np.fmin(sure_hits / (sure_hits + misses), hits / (hits + misses))
            highest = np.fmax(hits / (hits + sure_misses), hits / (hits + misses))
        extremes.append(_gap_between(lowest, highest, measure))
    least, most = np.max(extremes, axis=0).tolist()
    return (1 - most, 1 - least) if measure.is_ratio else (least, most)


def group_bounds(sample: Sample, measure: Measure) -> tuple[float, float]:
    """The criterion at best and at worst, whichever groups the unknown people belong to."""
    extremes = []
    for rate in sample.rates(measure):
        counted, values = sample.terms(rate)
        weights = counted * (1 if sample.weights is None else sample.weights)
        unknown = sample.groups == NONE
        counts = _by_group(sample, counted & (values > 0))
        totals = _by_group(sample, counted)
        hits = weights[unknown & (values > 0)].sum()
        misses = weights[unknown & (values == 0)].sum()
        with np.errstate(invalid="ignore"):
            raised = (counts + hits) / (totals + hits)
            lowered = counts / (totals + misses)
        best = _gap_between(lowered[totals > 0], raised[totals > 0], measure)[0]
        extremes.append((best, _gap_between(lowered, raised, measure)[1]))
    best, worst = np.max(extremes, axis=0).tolist()
    return measure.as_gap(best), measure.as_gap(worst)


def _by_group(sample: Sample, chosen: np.ndarray) -> np.ndarray:
    rows = chosen & (sample.groups != NONE)
    weights = None if sample.weights is None else sample.weights[rows]
    return np.bincount(sample.groups[rows], weights, len(sample.names))


def _gap_between(lowest: np.ndarray, highest: np.ndarray, measure: Measure) -> tuple[float, float]:
    """The least and the most of the widest gap, where each group's rate lies between these."""

    def widest(higher: np.ndarray, lower: np.ndarray) -> float:
        with np.errstate(invalid="ignore", divide="ignore"):
            gaps = 1 - lower / higher[:, None] if measure.is_ratio else higher[:, None] - lower
        np.fill_diagonal(gaps, 0)
        return float(np.nanmax(gaps, initial=0))

    return widest(lowest, highest), widest(highest, lowest)
