"""Gaps summed over classes (Liu et al. 2022, Eq. 6 and 8), and their size by chance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import TRUE_POSITIVES
from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Gaps
from auditor.statistics.pairs import widest_gaps
from auditor.statistics.sample import Sample


def pairwise_slopes(scores: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """The gradient of Eq. 8, averaged over pairs of groups. The loss is `slopes @ scores`.

    In sorted order, a node is added once for each node of another group below it and subtracted
    once for each above, so prefix sums replace the pairs. None if only one group is present.
    """
    sizes = np.bincount(groups)
    if (present := np.count_nonzero(sizes)) < 2:
        return None
    order = np.argsort(scores)
    ranked = groups[order].astype(np.int16)
    share = 1 / sizes[ranked]
    own_rank = np.empty(len(order))
    own_rank[np.argsort(ranked, kind="stable")] = np.arange(len(order))
    own_rank -= (np.cumsum(sizes) - sizes)[ranked]
    others_below = np.cumsum(share) - share * (own_rank + 1)
    slopes = np.empty(len(order))
    slopes[order] = share * (2 * others_below - (present - 1)) / (present * (present - 1) / 2)
    return slopes


def criterion_value(sample: Sample, measure: Measure) -> float | None:
    """The criterion's worst case, with no interval; None where it is undefined."""
    counts, totals = sample.unclustered().tallies(measure)[:, 0]
    gap = float(np.fmax.reduce(widest_gaps(counts, totals, sample.contrast(measure))))
    return None if np.isnan(gap) else measure.as_gap(gap)


def _summed(sample: Sample, rates: list[RateOf], *, of_scores: bool) -> float | None:
    if of_scores and sample.probabilities is None:
        return None
    gaps = []
    for rate in rates:
        means = sample.means(rate, of_scores=of_scores)
        if (count := len(means := means[~np.isnan(means)])) > 1:
            gaps.append(np.abs(np.subtract.outer(means, means)).sum() / (count * (count - 1)))
    return float(sum(gaps)) if gaps else None


def _l1(sample: Sample) -> float | None:
    if sample.probabilities is None or sample.weights is not None:  # Eq. 8 has no weights
        return None
    losses = []
    for label in range(len(sample.classes)):
        nodes = np.flatnonzero((sample.labels == label) & (sample.groups != NONE))
        scores = sample.probabilities[nodes, label]
        if (slopes := pairwise_slopes(scores, sample.groups[nodes])) is not None:
            losses.append(slopes @ scores)
    return float(sum(losses)) if losses else None


def summed_gaps(sample: Sample, measure: Measure) -> Gaps:
    """`decision_gap` and `score_gap` sum over the rates that remedies narrow for this measure."""
    every_class = [RateOf(TRUE_POSITIVES, label) for label in range(len(sample.classes))]
    rates = measure.fitted_rates(len(sample.classes), sample.favourable)
    l2 = _summed(sample, every_class, of_scores=True)
    tpr_gap = _summed(sample, every_class, of_scores=False)
    same = rates == every_class
    return Gaps(
        accuracy=sample.accuracy,
        l1=_l1(sample),
        l2=l2,
        tpr_gap=tpr_gap,
        primary=criterion_value(sample, measure),
        decision_gap=tpr_gap if same else _summed(sample, rates, of_scores=False),
        score_gap=l2 if same else _summed(sample, rates, of_scores=True),
    )


def _shuffles(sample: Sample, seed: int, strata: np.ndarray) -> Iterator[Sample]:
    """The sample with its known groups dealt again inside each stratum."""
    random = np.random.default_rng(seed)
    strata = np.where(sample.groups == NONE, NONE, np.unique(strata, return_inverse=True)[1])
    members = [np.flatnonzero(strata == value) for value in np.unique(strata)]
    for _ in range(200 if len(strata) < 20_000 else 20):
        groups = sample.groups.copy()
        for nodes in members:
            groups[nodes] = random.permutation(groups[nodes])
        yield replace(sample, groups=groups)


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def _held_fixed(sample: Sample, measure: Measure) -> np.ndarray:
    """What the criterion conditions on. Shuffling within more would leave base rates in it."""
    rate = sample.rates(measure)[0]
    fixed = sample.labels if rate.kind.within_outcome else sample.terms(rate)[0].astype(int)
    strata = sample.strata_for(measure, rate)
    return fixed if strata is None else fixed + (len(sample.classes) + 1) * strata


def by_chance(sample: Sample, measure: Measure, seed: int) -> Gaps:
    """The mean gaps when groups are shuffled."""

    def means(strata: np.ndarray) -> dict[str, float | None]:
        drawn = [
            summed_gaps(each, measure).model_dump() for each in _shuffles(sample, seed, strata)
        ]
        return {key: _mean([gaps[key] for gaps in drawn]) for key in drawn[0]}

    gaps = means(sample.labels)
    if (_held_fixed(sample, measure) != sample.labels).any():
        across = means(_held_fixed(sample, measure))
        gaps |= {key: across[key] for key in ("primary", "decision_gap", "score_gap")}
    return Gaps.model_validate(gaps)


def criterion_by_chance(sample: Sample, measure: Measure, seed: int) -> float | None:
    """The criterion's mean value when groups are shuffled."""
    shuffles = _shuffles(sample, seed, _held_fixed(sample, measure))
    return _mean([criterion_value(shuffle, measure) for shuffle in shuffles])
