"""Gaps summed over classes (Liu et al. 2022, Eq. 6 and 8), and their size by chance."""

from dataclasses import replace

import numpy as np

from auditor.graph.graph import NONE
from auditor.results.findings import Gaps
from auditor.statistics.sample import RateOf, Sample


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


def worst_case(means: np.ndarray, *, of_ratio: bool) -> np.ndarray:
    """A criterion's value from rates of shape (..., rates, groups); NaN where undefined."""
    highest, lowest = np.fmax.reduce(means, axis=-1), np.fmin.reduce(means, axis=-1)
    with np.errstate(invalid="ignore"):
        each = lowest / highest if of_ratio else highest - lowest
    each = np.where(np.isfinite(means).sum(axis=-1) > 1, each, np.nan)
    return (np.fmin if of_ratio else np.fmax).reduce(each, axis=-1)


def criterion_value(sample: Sample, metric: str) -> float | None:
    means = np.array([sample.means(rate) for rate in sample.rates(metric)])
    value = float(worst_case(means, of_ratio=metric == "impact_ratio"))
    return None if np.isnan(value) else value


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
    if sample.probabilities is None:
        return None
    losses = []
    for label in range(len(sample.classes)):
        nodes = np.flatnonzero((sample.labels == label) & (sample.groups != NONE))
        scores = sample.probabilities[nodes, label]
        if (slopes := pairwise_slopes(scores, sample.groups[nodes])) is not None:
            losses.append(slopes @ scores)
    return float(sum(losses)) if losses else None


def measure(sample: Sample, metric: str) -> Gaps:
    """`decision_gap` and `score_gap` sum over the rates that `metric` compares."""
    every_class = [RateOf("tpr", label) for label in range(len(sample.classes))]
    return Gaps(
        accuracy=float(np.mean(sample.labels == sample.decisions)),
        l1=_l1(sample),
        l2=_summed(sample, every_class, of_scores=True),
        tpr_gap=_summed(sample, every_class, of_scores=False),
        primary=criterion_value(sample, metric),
        decision_gap=_summed(sample, sample.rates(metric), of_scores=False),
        score_gap=_summed(sample, sample.rates(metric), of_scores=True),
    )


def _shuffles(sample: Sample, seed: int, *, within_class: bool) -> list[Sample]:
    random = np.random.default_rng(seed)
    strata = np.where(sample.groups == NONE, NONE, sample.labels * within_class)
    members = [np.flatnonzero(strata == value) for value in np.unique(strata)]
    shuffles = []
    for _ in range(200 if len(strata) < 20_000 else 20):
        groups = sample.groups.copy()
        for nodes in members:
            groups[nodes] = random.permutation(groups[nodes])
        shuffles.append(replace(sample, groups=groups))
    return shuffles


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def _conditional(sample: Sample, metric: str) -> bool:
    """A criterion that ignores the true class is shuffled across classes, or base rates remain."""
    return sample.rates(metric)[0].kind in ("tpr", "fpr")


def by_chance(sample: Sample, metric: str, seed: int) -> Gaps:
    """The mean gaps when groups are shuffled."""

    def means(*, within_class: bool) -> dict[str, float | None]:
        shuffles = _shuffles(sample, seed, within_class=within_class)
        drawn = [measure(shuffle, metric).model_dump() for shuffle in shuffles]
        return {key: _mean([gaps[key] for gaps in drawn]) for key in drawn[0]}

    gaps = means(within_class=True)
    if not _conditional(sample, metric):
        across = means(within_class=False)
        gaps |= {key: across[key] for key in ("primary", "decision_gap", "score_gap")}
    return Gaps.model_validate(gaps)


def criterion_by_chance(sample: Sample, metric: str, seed: int) -> float | None:
    shuffles = _shuffles(sample, seed, within_class=_conditional(sample, metric))
    return _mean([criterion_value(shuffle, metric) for shuffle in shuffles])
