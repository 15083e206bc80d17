"""The people who are measured, and their counts for any rate."""

from dataclasses import dataclass, field, replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateKind, RateOf, Side
from auditor.results.doubts import Reason
from auditor.statistics import copies as tallied
from auditor.statistics.pairs import Contrast
from auditor.statistics.population import REASONS, are_small, select
from auditor.statistics.trust import Trust

MOST_SCORE_BANDS = 50
CASES_PER_BAND = 50


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry for each measured person.

    Someone whose group is NONE is outside every comparison, and someone whose label is NONE is
    outside those that need outcomes. `assumed` flags those whose outcome was recorded but is not
    believed. `dropped` is the position in REASONS of why a row is set aside, or else NONE.

    `strata` are the values that a criterion is `given`, `periods` the periods, and `unpooled` the
    values that `protected` pooled. Each has its names, and a stratum one for each column.
    `weights` are sampling weights. Scores that are not `calibrated` only rank.

    In a long log's tally, each entry stands for `copies` people, and its weight is for them all.
    """

    labels: np.ndarray
    decisions: np.ndarray
    probabilities: np.ndarray | None
    groups: np.ndarray
    clusters: np.ndarray
    names: list[str]
    classes: list[str]
    favourable: int | None
    weights: np.ndarray | None = None
    strata: np.ndarray | None = None
    calibrated: bool = True
    reference: int | None = None
    stratum_values: list[list[str]] = field(default_factory=list)
    periods: np.ndarray | None = None
    period_names: list[str] = field(default_factory=list)
    unpooled: np.ndarray | None = None
    unpooled_names: list[str] = field(default_factory=list)
    assumed: np.ndarray | None = None
    dropped: np.ndarray | None = None
    trust: Trust = field(default_factory=Trust)
    chances: np.ndarray | None = None  # as in `Grouping`
    copies: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def people(self) -> np.ndarray:
        """How many people each entry stands for."""
        return tallied.people(len(self), self.copies)

    @property
    def size(self) -> int:
        """How many people there are."""
        return len(self) if self.copies is None else int(self.copies.sum())

    @property
    def is_weighted(self) -> bool:
        """Whether some people count for more or less than one."""
        if self.weights is None or self.copies is None:
            return self.weights is not None
        return not np.array_equal(self.weights, self.copies)

    def count(self, flags: np.ndarray) -> int:
        """How many people are flagged."""
        return tallied.count(flags, self.copies)

    def sizes(self, among: np.ndarray | None = None) -> np.ndarray:
        """How many people each group has, in all or `among` these positions."""
        among = self.groups != NONE if among is None else among
        return tallied.counts(self.groups, self.copies, among, len(self.names))

    def subset(self, rows: np.ndarray) -> "Sample":
        """These rows alone, by position or by mask."""
        columns = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **{name: value[rows] for name, value in columns.items()})

    def labelled(self) -> "Sample":
        """The people whose true outcome is known."""
        known = self.labels != NONE
        return self if known.all() else self.subset(known)

    def ungrouped(self) -> "Sample":
        """Everyone as one group."""
        return replace(self.regrouped(np.zeros(len(self), dtype=int), ["all"]), strata=None)

    def regrouped(self, groups: np.ndarray, names: list[str]) -> "Sample":
        """The same people in other groups, which are all set against one another."""
        return replace(
            self, groups=groups, names=names, reference=None, unpooled=None, chances=None
        )

    def kept(self) -> "Sample":
        """The people who are not set aside."""
        if self.dropped is None:
            return self
        return replace(self.subset(self.dropped == NONE), dropped=None)

    def setting_aside(self, rows: np.ndarray, reason: Reason) -> "Sample":
        """The same people, with those flagged set aside for this reason."""
        dropped = np.full(len(self), NONE) if self.dropped is None else self.dropped
        return replace(self, dropped=np.where(rows, REASONS.index(reason), dropped))

    def lacking(self, needs_outcomes: bool) -> dict[Reason, np.ndarray]:
        """Flags for the rows that a rate cannot count, under each reason that applies to them."""
        found: dict[Reason, np.ndarray] = {"unknown_group": self.groups == NONE}
        if self.dropped is not None:
            found |= {reason: self.dropped == at for at, reason in enumerate(REASONS)} | found
        if needs_outcomes:
            found["unknown_outcome"] = self.labels == NONE
            if self.assumed is not None:
                found["assumed_outcome"] = self.assumed
        return found

    def rows(self, rate: RateOf) -> np.ndarray:
        """The positions of the people in a rate's denominator."""
        selected = select(len(self), self.lacking(rate.kind.needs_outcomes)).counted
        return np.flatnonzero(selected & self.terms(rate)[0])

    def small(self, rate: RateOf) -> np.ndarray:
        """Flags the groups with too few people in this rate to set a finding's value."""
        return are_small(self.sizes(self.rows(rate)), self.reference)

    def contrast(self, measure: Measure) -> Contrast:
        """How the measure sets these groups against one another."""
        worse = None if self.strata is None else measure.kinds[0].worse or "low"
        return Contrast(measure.is_ratio, self.reference, worse)

    def unclustered(self) -> "Sample":
        return replace(self, clusters=np.zeros(len(self), dtype=int))

    def rates(self, measure: Measure) -> list[RateOf]:
        return measure.rates(len(self.classes), self.favourable)

    @property
    def accuracy(self) -> float | None:
        """The share of decisions that are right, among those with a known outcome."""
        known = self.labelled()
        if not len(known):
            return None
        return float(np.average(known.labels == known.decisions, weights=known.weights))

    def terms(self, rate: RateOf, *, of_scores: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Whether each person is counted in a rate, whatever their group, and their value in it."""
        asked = rate.label if rate.kind.per_class else self.labels
        truly = (self.labels == asked).view(np.int8)
        given = (self.decisions == asked).view(np.int8)
        counted = rate.kind.counted(truly, given) > 0
        if rate.kind.needs_outcomes:
            counted &= self.labels != NONE
        if of_scores and self.probabilities is not None:
            given = self.probabilities[np.arange(len(self)), asked]
        return counted, rate.kind.value(truly, given)

    def strata_for(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """Each person's stratum, from the measure's own and the given ones together."""
        if measure.within is None:
            return self.strata
        own = self.labels if measure.within == "class" else self._score_bands(rate.label)
        if self.strata is None:
            return own
        crossed = self.strata * (own.max(initial=0) + 1) + own
        return np.where((own == NONE) | (self.strata == NONE), NONE, crossed)

    def covariates(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """(people, columns): what a comparison of means allows for, if anything."""
        strata = self.strata_for(measure, rate)
        return None if strata is None else (strata[:, None] == np.unique(strata)[1:]).astype(float)

    def tamed(self) -> "Sample | None":
        """The sample with its extreme values drawn in, if it has any."""
        return None

    def unadjusted(self) -> "Sample":
        """The same people, with nothing `given`."""
        return replace(self, strata=None)

    def _score_bands(self, label: int) -> np.ndarray:
        """Bands of equal size. Without scores, a decision is a score of two values."""
        if self.probabilities is None or not len(self):
            return (self.decisions == label).astype(int)
        scores = self.probabilities[:, label]
        count = int(np.clip(self.size // CASES_PER_BAND, 10, MOST_SCORE_BANDS))
        edges = tallied.quantiles(scores, np.arange(1, count) / count, self.copies)
        return np.searchsorted(edges, scores)

    def tally(
        self, rate: RateOf, strata: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rate's numerator and denominator, each of shape (clusters, strata, groups)."""
        values = self.terms(rate)[1]
        if strata is None:
            strata = np.zeros(len(self), dtype=np.int8)
        rows = self.rows(rate)
        rows = rows[strata[rows] != NONE]
        groups = self.groups[rows]
        shape = (
            int(self.clusters.max(initial=0)) + 1,
            int(strata.max(initial=0)) + 1,
            len(self.names),
        )
        cells = np.ravel_multi_index((self.clusters[rows], strata[rows], groups), shape)
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        size = int(np.prod(shape))
        counts = np.bincount(cells, weights * values[rows], size).reshape(shape)
        totals = np.bincount(cells, weights, size).reshape(shape)
        return counts, totals

    def rate_in(self, rate: RateOf, group: int) -> float:
        """One group's rate, or NaN if it has nobody."""
        count, total = (each[0, 0, group] for each in self.unclustered().tally(rate))
        return float(count / total) if total else np.nan

    def worse_side(self, kind: RateKind) -> Side | None:
        """Whether a low or a high rate is a disadvantage, if the outcome is known to be wanted."""
        if self.favourable is not None or not kind.per_class:
            return kind.worse
        # With two classes, being caught more often is no advantage.
        return kind.worse_in_any_class if len(self.classes) > 2 else None

    def worth(self, rate: RateOf) -> np.ndarray:
        """For each group, what turns its summed weights into its effective size (Kish 1965)."""
        size = len(self.names)
        if self.weights is None or not self.is_weighted:
            return np.ones(size)
        rows = self.rows(rate)
        weights = self.weights[rows]
        sums = np.bincount(self.groups[rows], weights, size)
        squares = np.bincount(self.groups[rows], weights**2 / self.people[rows], size)
        return np.divide(sums, squares, out=np.ones(size), where=squares > 0)

    def tallies(self, measure: Measure) -> np.ndarray:
        """(2, clusters, rates, strata, groups): each rate's numerators, then its denominators.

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
