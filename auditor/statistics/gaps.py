"""Gaps summed over classes (Liu et al. 2022, Eq. 6 and 8), and their size by chance."""

import itertools
from dataclasses import dataclass

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import TRUE_POSITIVES
from auditor.measures.measure import Measure, RateOf
from auditor.results.findings import Gaps
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.pairs import widest_gaps
from auditor.statistics.population import are_small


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


@dataclass(frozen=True, eq=False)
class Deals:
    """A sample under several assignments of its people to `groups`, which is (deals, people).

    Each method gives a value for each deal, and NaN where that is undefined.
    """

    sample: ClassRows
    groups: np.ndarray

    @classmethod
    def shuffled(cls, sample: ClassRows, seed: int, strata: np.ndarray) -> "Deals":
        """The known groups, dealt again inside each stratum."""
        random = np.random.default_rng(seed)
        strata = np.where(sample.groups == NONE, NONE, np.unique(strata, return_inverse=True)[1])
        members = [np.flatnonzero(strata == value) for value in np.unique(strata)]
        deals = np.tile(sample.groups.astype(np.int16), (200 if len(strata) < 20_000 else 20, 1))
        for groups, nodes in itertools.product(deals, members):
            groups[nodes] = random.permutation(sample.groups[nodes])
        return cls(sample, deals)

    def _sums(
        self, rows: np.ndarray, weights: np.ndarray | None, strata: np.ndarray | None = None
    ) -> np.ndarray:
        """(deals, strata, groups) of these rows' weights."""
        shape = (1 if strata is None else strata.max(initial=0) + 1, len(self.sample.names))
        start = np.zeros(1, dtype=int) if strata is None else strata[rows].astype(int) * shape[1]
        sums = [np.bincount(start + each[rows], weights, np.prod(shape)) for each in self.groups]
        return np.reshape(sums, (-1, *shape))

    def _tally(
        self, rate: RateOf, strata: np.ndarray | None = None, *, of_scores: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        sample = self.sample
        rows = sample.in_rate(rate)
        rows = rows if strata is None else rows[strata[rows] != NONE]
        values = sample.terms(rate, of_scores=of_scores)[1][rows]
        weights = sample.weight[rows]
        return self._sums(rows, weights * values, strata), self._sums(rows, weights, strata)

    def criterion(self, measure: Measure) -> np.ndarray:
        sample = self.sample
        gaps = []
        for rate in sample.rates(measure):
            rows = sample.in_rate(rate)
            sizes = self._sums(rows, None if sample.copies is None else sample.copies[rows])[:, 0]
            large = ~are_small(sizes, sample.reference)[:, None]
            counts, totals = self._tally(rate, sample.strata_for(measure, rate))
            gaps.append(widest_gaps(counts * large, totals * large, sample.contrast(measure)))
        return measure.as_gap(np.fmax.reduce(gaps))

    def summed(self, rates: list[RateOf], *, of_scores: bool) -> np.ndarray:
        """The sum over the rates of the mean gap between two groups."""
        if of_scores and self.sample.probabilities is None:
            return np.array([np.nan])
        gaps = []
        for rate in rates:
            counts, totals = self._tally(rate, of_scores=of_scores)
            with np.errstate(invalid="ignore"):
                means = counts / totals
                present = (totals > 0).sum(axis=(1, 2))
                apart = np.nansum(np.abs(means - means.swapaxes(1, 2)), axis=(1, 2))
                gaps.append(apart / (present * (present - 1)))
        return np.where(np.isnan(gaps).all(axis=0), np.nan, np.nansum(gaps, axis=0))

    def l1(self) -> np.ndarray:
        sample = self.sample
        if sample.probabilities is None or sample.weights is not None:  # Eq. 8 has no weights
            return np.array([np.nan])
        losses = np.full(len(self.groups), np.nan)
        for label in range(len(sample.classes)):
            nodes = np.flatnonzero((sample.labels == label) & (sample.groups != NONE))
            scores = sample.probabilities[nodes, label]
            for at, groups in enumerate(self.groups):
                if (slopes := pairwise_slopes(scores, groups[nodes])) is not None:
                    losses[at] = np.fmax(losses[at], 0) + slopes @ scores
        return losses


def _mean(values: np.ndarray) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None


def _mean_gaps(measure: Measure, for_classes: Deals, for_criterion: Deals) -> Gaps:
    sample = for_classes.sample
    every_class = [RateOf(TRUE_POSITIVES, label) for label in range(len(sample.classes))]
    rates = measure.fitted_rates(len(sample.classes), sample.favourable)
    return Gaps(
        accuracy=sample.accuracy,
        l1=_mean(for_classes.l1()),
        l2=_mean(for_classes.summed(every_class, of_scores=True)),
        tpr_gap=_mean(for_classes.summed(every_class, of_scores=False)),
        primary=_mean(for_criterion.criterion(measure)),
        decision_gap=_mean(for_criterion.summed(rates, of_scores=False)),
        score_gap=_mean(for_criterion.summed(rates, of_scores=True)),
    )


def criterion_value(sample: ClassRows, measure: Measure) -> float | None:
    """The criterion's worst case, with no interval; None where it is undefined."""
    return _mean(Deals(sample, sample.groups[None]).criterion(measure))


def summed_gaps(sample: ClassRows, measure: Measure) -> Gaps:
    """`decision_gap` and `score_gap` sum over the rates that remedies narrow for this measure."""
    as_they_are = Deals(sample, sample.groups[None])
    return _mean_gaps(measure, as_they_are, as_they_are)


def _held_fixed(sample: ClassRows, measure: Measure) -> np.ndarray:
    """What the criterion conditions on. Shuffling within more would leave base rates in it."""
    rate = sample.rates(measure)[0]
    fixed = sample.labels if rate.kind.within_outcome else sample.terms(rate)[0].astype(int)
    strata = sample.strata_for(measure, rate)
    return fixed if strata is None else fixed + (len(sample.classes) + 1) * strata


def by_chance(sample: ClassRows, measure: Measure, seed: int) -> Gaps:
    """The mean gaps when groups are shuffled, which a tally's cannot be."""
    if sample.copies is not None:
        return Gaps(**dict.fromkeys(Gaps.model_fields) | {"accuracy": sample.accuracy})
    for_classes = for_criterion = Deals.shuffled(sample, seed, sample.labels)
    if ((fixed := _held_fixed(sample, measure)) != sample.labels).any():
        for_criterion = Deals.shuffled(sample, seed, fixed)
    return _mean_gaps(measure, for_classes, for_criterion)


def criterion_by_chance(sample: ClassRows, measure: Measure, seed: int) -> float | None:
    """The criterion's mean value when groups are shuffled, which a tally's cannot be."""
    if sample.copies is not None:
        return None
    return _mean(Deals.shuffled(sample, seed, _held_fixed(sample, measure)).criterion(measure))
