"""The rows of a model that puts each person in a class, and their counts for any rate."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from auditor.codes import NONE
from auditor.measures.classification import ACCURACY, ADVERSE_RATIO, IMPACT_RATIO
from auditor.measures.measure import Measure, RateKind, RateOf, Side
from auditor.results.doubts import Reason
from auditor.spec.schema import Criterion
from auditor.statistics import copies as tallied
from auditor.statistics.left_out import crossed, fifths
from auditor.statistics.parts import Parts
from auditor.statistics.population import are_small, select
from auditor.statistics.rows import Possible, Rows

MOST_SCORE_BANDS = 50
CASES_PER_BAND = 50
SIGNIFICANCE = 0.01  # of the test that outcomes follow the decision
LEAST_DIFFERENCE = 0.05  # between decisions, in the share of outcomes known, relative to the most


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassRows(Rows):
    """`labels` and `decisions` are positions in `classes`, or NONE where they are unknown.

    `probabilities` is (rows, classes), and they only rank unless they are `calibrated`. `assumed`
    flags the rows whose outcome was recorded, but is not believed.
    """

    labels: np.ndarray
    decisions: np.ndarray
    probabilities: np.ndarray | None
    classes: list[str]
    favourable: int | None
    calibrated: bool = True
    assumed: np.ndarray | None = None

    def terms(self, rate: RateOf, *, of_scores: bool = False) -> tuple[np.ndarray, np.ndarray]:
        asked = rate.label if rate.kind.per_class else self.labels
        truly = (self.labels == asked).view(np.int8)
        predicted = (self.decisions == asked).view(np.int8)
        counted = rate.kind.counted(truly, predicted) > 0
        if rate.kind.needs_outcomes:
            counted &= self.has_outcome
        if of_scores and self.probabilities is not None:
            predicted = self.probabilities[np.arange(len(self)), asked]
        return counted, rate.kind.value(truly, predicted)

    def possible(self, rate: RateOf) -> Possible:
        no_label = ~self.has_outcome
        no_decision = self.decisions == NONE
        asked = rate.label if rate.kind.per_class else self.labels
        if not rate.kind.per_class:
            no_decision = no_decision | no_label
        hit, miss = np.zeros((2, len(self)), dtype=bool)
        for truly, predicted in itertools.product((0, 1), repeat=2):
            fits = (no_label & rate.kind.per_class) | ((self.labels == asked) == truly)
            fits &= no_decision | ((self.decisions == asked) == predicted)
            if rate.kind.counted(truly, predicted):
                side = hit if rate.kind.value(truly, predicted) else miss
                side |= fits
        return Possible(hit | miss, lowest=1.0 * ~miss, highest=1.0 * hit)

    def traits(self) -> Iterator[np.ndarray]:
        groups, decisions, labels = self.likeliest_groups, self.decisions, self.labels
        yield from (decisions, labels, crossed(groups, decisions), crossed(labels, decisions))
        yield crossed(groups, labels, decisions)
        if self.probabilities is not None and len(self.classes) == 2:
            bands = fifths(self.probabilities[:, 1], self.copies)
            yield from (bands, crossed(groups, bands))

    @property
    def scores(self) -> np.ndarray:
        """The chance of the favourable class, of the second of two, or of the class decided."""
        if self.probabilities is None:
            return self.decisions
        if self.favourable is None and len(self.classes) > 2:
            return self.probabilities.max(axis=1)
        return self.probabilities[:, -1 if self.favourable is None else self.favourable]

    @property
    def has_scores(self) -> bool:
        return self.probabilities is not None

    @property
    def has_outcome(self) -> np.ndarray:
        return self.labels != NONE

    @property
    def decided(self) -> np.ndarray:
        return self.decisions

    @property
    def outcome_cells(self) -> np.ndarray:
        return crossed(self.decisions + 1, self.labels + 1)

    @property
    def outcomes_follow_decision(self) -> bool:
        """By Pearson's test, on everybody and then on each group."""
        known = self.has_outcome
        if known.all() or not known.any() or self.outcome_weights is not None:
            return False
        groups = self.likeliest_groups
        parts = [np.ones_like(known), *(groups == code for code in range(len(self.names)))]
        for members in parts:
            totals = tallied.counts(self.decisions, self.copies, members)
            counts = tallied.counts(self.decisions, self.copies, members & known, len(totals))
            counts = counts[totals > 0]
            totals = totals[totals > 0]
            if len(totals) < 2 or counts.sum() in (0, totals.sum()):
                continue
            share = counts.sum() / totals.sum()
            pearson = ((counts - share * totals) ** 2 / totals).sum() / (share * (1 - share))
            differ = np.ptp(counts / totals) >= LEAST_DIFFERENCE * (counts / totals).max()
            if differ and chdtrc(len(totals) - 1, pearson) < SIGNIFICANCE / len(parts):
                return True
        return False

    @property
    def ratio_for_rare_events(self) -> str:
        favoured = self.weight @ (self.decisions == self.favourable)
        is_scarce = self.favourable is not None and favoured < self.weight.sum() / 2
        return (IMPACT_RATIO if is_scarce else ADVERSE_RATIO).name

    def measure(self, criterion: Criterion) -> Measure:
        return criterion.measure_among(self.classes, self.favourable)

    def rates(self, measure: Measure) -> list[RateOf]:
        return measure.rates(len(self.classes), self.favourable)

    def is_mirrored(self, measure: Measure) -> bool:
        every_class = self.favourable is None and measure.positive is None
        return measure.mirrored and every_class and len(self.classes) == 2

    def label_of(self, rate: RateOf) -> str | None:
        return self.classes[rate.label] if rate.kind.per_class else None

    def worse_side(self, kind: RateKind) -> Side | None:
        if self.favourable is not None or not kind.per_class:
            return kind.worse
        # With two classes, being caught more often is no advantage.
        return kind.worse_in_any_class if len(self.classes) > 2 else None

    def strata_for(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """Returns the measure's own strata, crossed with those that the criterion is given."""
        if measure.within is None:
            return self.strata
        own = self.labels if measure.within == "class" else self._score_bands(rate.label)
        if self.strata is None:
            return own
        both = self.strata * (own.max(initial=0) + 1) + own
        return np.where((own == NONE) | (self.strata == NONE), NONE, both)

    def _score_bands(self, label: int) -> np.ndarray:
        """Returns bands of equal size. Without scores, a decision is a score of two values."""
        if self.probabilities is None or not len(self):
            return (self.decisions == label).astype(int)
        scores = self.probabilities[:, label]
        count = int(np.clip(self.size // CASES_PER_BAND, 10, MOST_SCORE_BANDS))
        edges = tallied.quantiles(scores, np.arange(1, count) / count, self.copies)
        return np.searchsorted(edges, scores)

    def _own_divisions(self, measure: Measure, rate: RateOf) -> Iterator[Parts]:
        own = self.unadjusted().strata_for(measure, rate)
        if own is not None and measure.within:
            bands = [str(band + 1) for band in range(own.max(initial=0) + 1)]
            names = self.classes if measure.within == "class" else bands
            yield Parts(measure.within, own, names, self.strata)

    def lacking(self, needs_outcomes: bool) -> dict[Reason, np.ndarray]:
        found = super().lacking(needs_outcomes)
        if needs_outcomes and self.assumed is not None:
            found["assumed_outcome"] = self.assumed
        return found

    def labelled(self) -> Self:
        """Returns the rows whose true outcome is known."""
        known = self.has_outcome
        return self if known.all() else self.weighed_for([ACCURACY]).subset(known)

    @property
    def accuracy(self) -> float | None:
        """The share of decisions that are right, among those with a known outcome."""
        known = self.labelled()
        if not len(known):
            return None
        return float(np.average(known.labels == known.decisions, weights=known.weights))

    def in_rate(self, rate: RateOf) -> np.ndarray:
        """Returns the positions of the rows in a rate's denominator."""
        selected = select(len(self), self.lacking(rate.kind.needs_outcomes)).counted
        return np.flatnonzero(selected & self.terms(rate)[0])

    def small(self, rate: RateOf) -> np.ndarray:
        """Flags the groups with too few people in this rate to set a finding's value."""
        return self.sparing(are_small(self.sizes(self.in_rate(rate)), self.reference))

    def tally(
        self, rate: RateOf, strata: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rate's numerator and denominator, each as (clusters, strata, groups)."""
        values = self.terms(rate)[1]
        if strata is None:
            strata = np.zeros(len(self), dtype=np.int8)
        rows = self.in_rate(rate)
        rows = rows[strata[rows] != NONE]
        groups = self.groups[rows]
        shape = (
            int(self.clusters.max(initial=0)) + 1,
            int(strata.max(initial=0)) + 1,
            len(self.names),
        )
        cells = np.ravel_multi_index((self.clusters[rows], strata[rows], groups), shape)
        weights = self.weight[rows]
        size = int(np.prod(shape))
        counts = np.bincount(cells, weights * values[rows], size).reshape(shape)
        totals = np.bincount(cells, weights, size).reshape(shape)
        return counts, totals

    def worth(self, rate: RateOf) -> np.ndarray:
        """Returns what turns each group's summed weights into its effective size (Kish 1965)."""
        size = len(self.names)
        if not self.is_weighted:
            return np.ones(size)
        rows = self.in_rate(rate)
        weights = self.weight[rows]
        sums = np.bincount(self.groups[rows], weights, size)
        squares = np.bincount(self.groups[rows], weights**2 / self.people[rows], size)
        return np.divide(sums, squares, out=np.ones(size), where=squares > 0)

    def tallies(self, measure: Measure) -> np.ndarray:
        """Returns (2, clusters, rates, strata, groups): the numerators, then the denominators.

        Both are zero for a small group.
        """
        each = [
            np.stack(self.tally(rate, self.strata_for(measure, rate))) * ~self.small(rate)
            for rate in self.rates(measure)
        ]
        strata = MOST_SCORE_BANDS if measure.within == "score" else 0
        strata = max(strata, *(tally.shape[2] for tally in each))
        padded = [np.pad(t, ((0, 0), (0, 0), (0, strata - t.shape[2]), (0, 0))) for t in each]
        return np.stack(padded, axis=2)
